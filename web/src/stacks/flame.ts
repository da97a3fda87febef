// The boxes of a flame graph: where they go, their colours, and how they are drawn.
import { type Cells, numberOf, type Row, textOf } from "../api/result";
import { drawLabel, LEAST_LABEL_WIDTH, type Pen } from "../graph/Canvas";
import { hash } from "../hash";
import { matches } from "./FrameName";

export interface Box {
  name: string;
  cells: Cells;
  depth: number;
  /** Shares of the width. */
  left: number;
  width: number;
  parent: Box | undefined;
  children: Box[];
}

export const BOX_HEIGHT = 19;
const PADDING = 4;
const CHARACTER_WIDTH = 6.5;
/** Names that need their module even in a narrow box: code with no symbol, and groups. */
const SAYS_LITTLE_ALONE = /![?+]|>>$/;

/** The first hue and the spread of hues: warm for the application, cool for the system. */
const HUES: Partial<Record<string, [number, number]>> = { app: [14, 34], system: [150, 65], kernel: [245, 35] };

/** In a comparison a box is as wide as both its sides together, so that what has gone still shows. */
function weightOf(cells: Cells): number {
  return Math.abs(numberOf(cells.inc) + 2 * numberOf(cells.baseline_inc));
}

/** Rows come before their children. Those down to `zoomDepth` take the whole width. */
export function layOut(rows: readonly Row[], zoomDepth: number): Box[] {
  const whole = weightOf(rows[zoomDepth]?.cells ?? {}) || 1;
  const lastAtDepth: Box[] = [];
  return rows.map(({ depth, cells }) => {
    const parent = lastAtDepth[depth - 1];
    const sibling = parent?.children.at(-1);
    const left = sibling ? sibling.left + sibling.width : (parent?.left ?? 0);
    const width = depth <= zoomDepth ? 1 : weightOf(cells) / whole;
    const box: Box = { name: textOf(cells.name), cells, depth, left, width, parent, children: [] };
    parent?.children.push(box);
    lastAtDepth[depth] = box;
    return box;
  });
}

/** The names below the root, down to the box. */
export function pathOf(box: Box): string[] {
  return box.parent ? [...pathOf(box.parent), box.name] : [];
}

/** The share of the width that lies under a matching name. */
export function matchedShare(box: Box, find: string): number {
  return matches(box.name, find) ? box.width : box.children.reduce((sum, child) => sum + matchedShare(child, find), 0);
}

function changeColour(cells: Cells, isDark: boolean): string {
  const [red, blue] = [4, 216];
  const change = numberOf(cells.inc);
  const before = numberOf(cells.baseline_inc);
  const strength = Math.min(1, Math.abs(change) / (Math.max(before, before + change) || 1));
  const lightness = isDark ? 25 + 15 * strength : 91 - 21 * strength;
  return `hsl(${change > 0 ? red : blue} ${Math.sqrt(strength) * (isDark ? 62 : 88)}% ${lightness}%)`;
}

function colourOf({ cells, name }: Box, isDark: boolean): string {
  if (cells.baseline_inc !== undefined) return changeColour(cells, isDark);
  const hues = HUES[textOf(cells.kind)];
  if (!hues) return isDark ? "hsl(217 14% 27%)" : "hsl(217 18% 88%)";
  const hue = hues[0] + (hash(textOf(cells.module)) % hues[1]);
  const shade = hash(name) % 8;
  const saturation = cells.kind === "app" ? 1 : 0.6;
  return isDark ? `hsl(${hue} ${58 * saturation}% ${31 + shade}%)` : `hsl(${hue} ${92 * saturation}% ${71 + shade}%)`;
}

export interface FlameLook {
  /** The root is at the top. */
  isIcicle: boolean;
  /** Pixels scrolled away from the root. */
  scroll: number;
  find: string;
  zoomDepth: number;
  pointed: Box | undefined;
}

export function topOf(depth: number, height: number, look: Pick<FlameLook, "isIcicle" | "scroll">): number {
  const fromRoot = depth * BOX_HEIGHT - look.scroll;
  return look.isIcicle ? fromRoot : height - fromRoot - BOX_HEIGHT;
}

/** Leaves a gap before the next box, where there is room for one. */
function drawnWidth(pen: Pen, box: Box): number {
  const width = box.width * pen.width;
  return width > 2 ? width - 1 : width;
}

/** Boxes of one colour are filled together, since setting a colour takes longer than filling a box. */
function fillBoxes(pen: Pen, boxes: readonly Box[], look: FlameLook): void {
  const { context, palette } = pen;
  const byColour = new Map<string, Box[]>();
  for (const box of boxes) {
    const colour = colourOf(box, palette.isDark);
    const others = byColour.get(colour);
    if (others) others.push(box);
    else byColour.set(colour, [box]);
  }
  for (const [colour, alike] of byColour) {
    context.fillStyle = colour;
    for (const box of alike)
      context.fillRect(box.left * pen.width, topOf(box.depth, pen.height, look), drawnWidth(pen, box), BOX_HEIGHT - 1);
  }
}

function labelBoxes(pen: Pen, boxes: readonly Box[], look: FlameLook): void {
  pen.context.fillStyle = pen.palette.text;
  for (const { name, left, width, depth } of boxes) {
    const room = width * pen.width - 2 * PADDING;
    if (room < LEAST_LABEL_WIDTH) continue;
    const isCramped = room < name.length * CHARACTER_WIDTH && !SAYS_LITTLE_ALONE.test(name);
    const middle = topOf(depth, pen.height, look) + BOX_HEIGHT / 2;
    drawLabel(pen, isCramped ? name.replace(/^[^!]*!/, "") : name, left * pen.width + PADDING, middle, room);
  }
}

export function drawFlame(pen: Pen, boxes: readonly Box[], look: FlameLook): void {
  const { context, palette } = pen;
  const faded: Box[] = [];
  const plain: Box[] = [];
  for (const box of boxes) {
    const y = topOf(box.depth, pen.height, look);
    const isFaded = box.depth < look.zoomDepth || (look.find !== "" && !matches(box.name, look.find));
    if (y >= -BOX_HEIGHT && y <= pen.height) (isFaded ? faded : plain).push(box);
  }
  context.globalAlpha = 0.35;
  fillBoxes(pen, faded, look);
  context.globalAlpha = 0.6;
  labelBoxes(pen, faded, look);
  context.globalAlpha = 1;
  fillBoxes(pen, plain, look);
  labelBoxes(pen, plain, look);
  const { pointed } = look;
  if (!pointed) return;
  const [x, y] = [pointed.left * pen.width, topOf(pointed.depth, pen.height, look)];
  context.strokeStyle = palette.text;
  context.strokeRect(x + 0.5, y + 0.5, drawnWidth(pen, pointed) - 1, BOX_HEIGHT - 2);
}
