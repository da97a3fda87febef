import { useLayoutEffect, useRef } from "react";

import { useTheme } from "../state/theme";
import { type Size, useSize } from "../ui/useSize";
import { type Palette, PALETTES } from "./palette";

/** What drawing code is given. It works in CSS pixels. */
export interface Pen extends Size {
  context: CanvasRenderingContext2D;
  palette: Palette;
}

const FONT_SIZE = 11;
export const LEAST_LABEL_WIDTH = 24;

interface Props {
  draw: (pen: Pen) => void;
  /** All that `draw` depends on. Without it, the canvas is drawn again whenever it renders. */
  shows?: readonly unknown[];
}

function paint(canvas: HTMLCanvasElement, size: Size, palette: Palette, draw: Props["draw"]): void {
  const context = canvas.getContext("2d");
  if (!context || !size.width || !size.height) return;
  const [width, height] = [Math.round(size.width * devicePixelRatio), Math.round(size.height * devicePixelRatio)];
  // Setting a size, even the same one, allocates the pixels again.
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.clearRect(0, 0, width, height);
  context.save();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `${FONT_SIZE}px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  draw({ context, palette, ...size });
  context.restore();
}

export function SizedCanvas({ draw, shows, size }: Props & { size: Size }) {
  const element = useRef<HTMLCanvasElement>(null);
  const palette = PALETTES[useTheme()];
  const drawn = useRef<readonly unknown[]>([]);
  useLayoutEffect(() => {
    const wanted = [...(shows ?? [draw]), size.width, size.height, palette, devicePixelRatio];
    if (wanted.every((part, index) => part === drawn.current[index])) return;
    // Just before the frame: requests leave first, and several renders are drawn once.
    const request = requestAnimationFrame(() => {
      drawn.current = wanted;
      if (element.current) paint(element.current, size, palette, draw);
    });
    return () => cancelAnimationFrame(request);
  });
  return <canvas ref={element} style={size} />;
}

/** Fills its parent. */
export function Canvas(props: Props) {
  const frame = useRef<HTMLDivElement>(null);
  // A whole number of pixels keeps it sharp.
  const size = useSize(frame);
  return (
    <div className="canvas" ref={frame}>
      <SizedCanvas {...props} size={size} />
    </div>
  );
}

/** Writes as much of the text as fits in `room`. */
export function drawLabel({ context }: Pen, text: string, x: number, y: number, room: number): void {
  if (room < LEAST_LABEL_WIDTH) return;
  const width = context.measureText(text).width;
  if (width <= room) {
    context.fillText(text, x, y);
    return;
  }
  const kept = Math.floor((text.length * room) / width) - 2;
  if (kept > 1) context.fillText(`${text.slice(0, kept)}…`, x, y, room);
}
