// A graph's series, as the `timeline` query gives them, and how they are drawn.
import { numberOf, numbersOf, type Result, textOf } from "../api/result";
import { formatAmount, roundStep } from "../format";
import { lengthOf, type Range } from "../state/time";
import type { Pen } from "./Canvas";
import { ColumnImage, pixelOf } from "./ColumnImage";
import { assignColours, type Palette } from "./palette";
import { xOf } from "./ticks";

export interface Series {
  name: string;
  pid: string;
  total: number;
  values: number[];
  /** An index into the palette; null for the sum of the smaller series. */
  colour: number | null;
}

export interface Plot {
  range: Range;
  unit: string;
  totalUnit: string;
  by: string;
  /** Readings are drawn as lines; anything that adds up is stacked. */
  isStacked: boolean;
  series: Series[];
  peak: number;
}

const TOP_MARGIN = 8;
const GRID_SPACING = 32;
const LEAST_STEPS = 2.5; // the most that rounding a step up can multiply it by
const KIB = 1024;
/** Any other unit is a word, and is written only once. */
const SHORT_UNIT = /^(%|ms|bytes)/;

function peakOf(series: Series[], isStacked: boolean): number {
  const heights: number[] = [];
  for (const { values } of series)
    values.forEach((value, bucket) => {
      const others = heights[bucket] ?? 0;
      heights[bucket] = isStacked ? others + (value || 0) : Math.max(others, value || 0);
    });
  return Math.max(0, ...heights);
}

export function readPlot({ rows, fields }: Result): Plot {
  const named = fields.has_others ? rows.slice(0, -1) : rows;
  const colours = assignColours(named.map(({ cells }) => textOf(cells.name)));
  const series = rows.map(({ cells }, index) => ({
    name: textOf(cells.name),
    pid: textOf(cells.pid),
    total: numberOf(cells.total),
    values: numbersOf(cells.values),
    colour: colours[index] ?? null,
  }));
  const isStacked = fields.measure !== "level";
  return {
    range: { start: numberOf(fields.start_ms), end: numberOf(fields.end_ms) },
    unit: textOf(fields.unit),
    totalUnit: textOf(fields.total_unit),
    by: textOf(fields.by),
    isStacked,
    series,
    peak: peakOf(series, isStacked),
  };
}

export function colourOf(palette: Palette, series: Series): string {
  return palette.series[series.colour ?? -1] ?? palette.others;
}

export function valueAt(plot: Plot, series: Series, time: number): number {
  const share = (time - plot.range.start) / lengthOf(plot.range);
  return series.values[Math.floor(share * series.values.length)] ?? NaN;
}

/** Where a plot's buckets and values fall on a canvas. Its range need not be the one shown, as during a zoom. */
export class Frame {
  constructor(
    readonly pen: Pen,
    readonly shown: Range,
    readonly top: number,
  ) {}

  y(value: number): number {
    return this.pen.height - (value / (this.top || 1)) * (this.pen.height - Math.min(TOP_MARGIN, this.pen.height / 10));
  }

  x(plot: Plot, series: Series, bucket: number): number {
    return xOf(this.pen, this.shown, plot.range.start + (lengthOf(plot.range) * bucket) / series.values.length);
  }
}

/** In whole pixels, which leave no seams. Anything at all gets one. */
function fillStack(frame: Frame, plot: Plot, colour: (series: Series) => string): void {
  const { context, height } = frame.pen;
  const [first] = plot.series;
  const buckets = first?.values.length;
  if (!buckets) return;
  const ratio = devicePixelRatio; // slow to read
  const rowOf = (value: number) => Math.floor(frame.y(value) * ratio);
  const rows = Math.ceil(height * ratio);
  const image = new ColumnImage(buckets, rows);
  const below = new Float64Array(buckets);
  for (const series of plot.series) {
    const pixel = pixelOf(colour(series));
    series.values.forEach((value, bucket) => {
      if (!value) return;
      const base = below[bucket] ?? 0;
      below[bucket] = base + value;
      image.fill(bucket, rowOf(base), rowOf(base + value), pixel);
    });
  }
  image.stretchOver(context, frame.x(plot, first, 0), frame.x(plot, first, buckets), rows / ratio);
}

function strokeLine(frame: Frame, plot: Plot, series: Series, colour: string): void {
  const { context } = frame.pen;
  context.beginPath();
  series.values.forEach((value, bucket) => {
    if (Number.isNaN(value)) return;
    context.lineTo(frame.x(plot, series, bucket), frame.y(value));
    context.lineTo(frame.x(plot, series, bucket + 1), frame.y(value));
  });
  context.strokeStyle = colour;
  context.lineWidth = 1.5;
  context.lineJoin = "round";
  context.stroke();
}

export function drawPlot(
  frame: Frame,
  plot: Plot,
  colour = (series: Series) => colourOf(frame.pen.palette, series),
): void {
  if (plot.isStacked) fillStack(frame, plot, colour);
  else for (const series of plot.series) strokeLine(frame, plot, series, colour(series));
}

/** Tints the whole height wherever the plot has anything, the more so the more it has. */
export function drawBands(frame: Frame, plot: Plot): void {
  const { context, palette, height } = frame.pen;
  const [faintest, strongest] = [0.12, 0.35];
  context.fillStyle = palette.accent;
  for (const series of plot.series)
    series.values.forEach((value, bucket) => {
      const left = Math.round(frame.x(plot, series, bucket));
      context.globalAlpha = value ? faintest + ((strongest - faintest) * value) / frame.top : 0;
      context.fillRect(left, 0, Math.round(frame.x(plot, series, bucket + 1)) - left, height);
    });
}

/** A round distance between grid lines, of which at least one lies within the peak. */
export function valueStep(peak: number, unit: string, height: number): number {
  const rough = (peak || 1) / Math.max(LEAST_STEPS, height / GRID_SPACING);
  const base = unit.startsWith("bytes") && rough >= KIB ? KIB ** Math.floor(Math.log(rough) / Math.log(KIB)) : 1;
  return roundStep(rough / base) * base;
}

export function drawValueLines(frame: Frame, step: number): void {
  const { context, palette, width } = frame.pen;
  context.fillStyle = palette.grid;
  for (let line = 1; line * step <= frame.top; line++) context.fillRect(0, Math.round(frame.y(line * step)), width, 1);
}

export function drawValueLabels(frame: Frame, step: number, unit: string): void {
  const { context, palette } = frame.pen;
  const [padding, height] = [4, 14];
  for (let line = 1; line * step <= frame.top; line++) {
    const isHighest = (line + 1) * step > frame.top;
    const label = formatAmount(line * step, isHighest || SHORT_UNIT.test(unit) ? unit : "");
    const y = Math.round(frame.y(line * step));
    context.globalAlpha = 0.8;
    context.fillStyle = palette.background;
    context.fillRect(0, y - height / 2, context.measureText(label).width + 2 * padding, height);
    context.globalAlpha = 1;
    context.fillStyle = palette.muted;
    context.fillText(label, padding, y + 1);
  }
}
