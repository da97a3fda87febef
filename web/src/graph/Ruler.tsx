// The labels of the time axis, with the trace's marks and GC pauses beneath them.
import { numberOf, textOf } from "../api/result";
import { useQuery } from "../api/useQuery";
import { formatDuration, formatTime } from "../format";
import { type Range, rangeOptions, useTimeAxis } from "../state/time";
import { findTable, useTrace } from "../state/trace";
import { TooltipLine } from "../ui/Tooltip";
import { Canvas, drawLabel, type Pen } from "./Canvas";
import { timeTicks, xOf } from "./ticks";
import { type Spot, TimeSurface } from "./TimeSurface";

interface Marker extends Range {
  isPause: boolean;
  text: string;
  /** How many lie too close together to be told apart. */
  count: number;
}

const LABEL_Y = 11;
const MARKERS_TOP = 22;
const MARKER_BUCKETS = 500;
const NEAR_PIXELS = 5;
const GAP = 5;

function drawTicks(pen: Pen, shown: Range): void {
  const { context, palette } = pen;
  const { times, step } = timeTicks(pen, shown);
  for (const time of times) {
    const x = Math.round(xOf(pen, shown, time));
    const label = formatTime(time, step);
    context.fillStyle = palette.grid;
    context.fillRect(x, GAP, 1, pen.height);
    context.fillStyle = palette.muted;
    if (x + GAP + context.measureText(label).width < pen.width) context.fillText(label, x + GAP, LABEL_Y);
  }
}

function drawMarkers(pen: Pen, shown: Range, markers: Marker[]): void {
  const { context, palette } = pen;
  const height = pen.height - MARKERS_TOP;
  context.fillStyle = palette.pause;
  for (const pause of markers.filter((marker) => marker.isPause)) {
    const x = xOf(pen, shown, pause.start);
    context.fillRect(x, pen.height - GAP, Math.max(2, xOf(pen, shown, pause.end) - x), GAP);
  }
  context.fillStyle = palette.accent;
  const marks = markers.filter((marker) => !marker.isPause);
  marks.forEach((mark, index) => {
    const x = xOf(pen, shown, mark.start);
    const next = xOf(pen, shown, marks[index + 1]?.start ?? shown.end);
    context.fillRect(x - 1, MARKERS_TOP, 2, height);
    drawLabel(pen, mark.text, x + GAP, MARKERS_TOP + GAP + 1, next - x - 2 * GAP);
  });
}

function markerAt(markers: Marker[], spot: Spot): Marker | undefined {
  const reach = NEAR_PIXELS * spot.msPerPixel;
  return markers.find((marker) => spot.time >= marker.start - reach && spot.time <= marker.end + reach);
}

function MarkerDetails({ marker, step }: { marker: Marker; step: number }) {
  return (
    <>
      <strong>{marker.isPause ? `GC pause: ${marker.text}` : marker.text}</strong>
      <TooltipLine name="At" value={formatTime(marker.start, step)} />
      {marker.isPause && <TooltipLine name="Length" value={formatDuration(marker.end - marker.start)} />}
      {marker.count > 1 && <TooltipLine name="Others close by" value={String(marker.count - 1)} />}
    </>
  );
}

export function Ruler({ title }: { title?: string }) {
  const trace = useTrace();
  const axis = useTimeAxis();
  const kinds = [findTable(trace, "marks") && "Marks", findTable(trace, "gc") && "GC pauses"].filter(Boolean);
  const options = { ...rangeOptions(axis.zoom), buckets: MARKER_BUCKETS };
  const { value } = useQuery(kinds.length ? { kind: "markers", trace: trace.index, options } : null);
  const markers = (value?.rows ?? []).map(({ cells }) => ({
    isPause: cells.kind === "gc",
    start: numberOf(cells.start_ms),
    end: numberOf(cells.end_ms),
    text: textOf(cells.text),
    count: numberOf(cells.count),
  }));
  return (
    <div className={`graph ruler ${kinds.length ? "with-markers" : ""}`}>
      <div className="gutter">
        <h2>{title}</h2>
        <span className="muted">{kinds.join(", ")}</span>
      </div>
      <TimeSurface
        label="Time axis"
        describe={(spot) => {
          const marker = markerAt(markers, spot);
          return marker && <MarkerDetails marker={marker} step={spot.msPerPixel} />;
        }}
        onClick={(spot) => axis.select(markerAt(markers, spot) ?? null)}
      >
        <Canvas
          draw={(pen) => {
            drawTicks(pen, axis.shown);
            drawMarkers(pen, axis.shown, markers);
          }}
          shows={[axis.shown.start, axis.shown.end, value]}
        />
      </TimeSurface>
    </div>
  );
}
