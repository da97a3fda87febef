// The time and the process that the screen below follows, and the controls of the time axis.
import { clamp, formatDuration, parseTime } from "../format";
import { lengthOf, type TimeAxis, useTimeAxis } from "../state/time";
import { mainGraph, useTrace } from "../state/trace";
import { canUndo, navigate, undo, useParams } from "../state/url";
import { Button } from "../ui/Button";
import { Field } from "../ui/Field";
import { toast } from "../ui/toast";

const ZOOM_STEP = 2;
const PAN_STEP = 0.2;

function TimeField({ axis, edge }: { axis: TimeAxis; edge: "start" | "end" }) {
  const range = axis.active ?? axis.whole;
  const commit = (text: string) => {
    const typed = text ? parseTime(text) : axis.shown[edge];
    if (typed === null) {
      toast(`"${text}" is not a time; write it like 500ms or 2.5s`);
      return;
    }
    const moved = { [edge]: clamp(typed, axis.whole.start, axis.whole.end) };
    // An edge that passes the other takes it along, or no later range could be typed from left to right.
    axis.select({ ...(lengthOf({ ...range, ...moved }) > 0 ? range : axis.whole), ...moved });
  };
  const value = String(axis.active ? range[edge] : Number(range[edge].toFixed(3)));
  return (
    <Field
      label={edge === "start" ? "From" : "to"}
      className="time"
      help="In ms, or with a unit: 2.5s"
      value={value}
      onCommit={commit}
    />
  );
}

export function TimeControls() {
  const axis = useTimeAxis();
  if (!mainGraph(useTrace())) return <span className="muted hint">This trace has no times to select among</span>;
  return (
    <>
      <TimeField axis={axis} edge="start" />
      <TimeField axis={axis} edge="end" />
      <span className="muted">ms</span>
      {axis.selection ? (
        <>
          <Button
            look="primary"
            icon="zoomIn"
            data-key="z"
            title="Zoom to the selection (Z)"
            onClick={() => axis.zoomToSelection()}
          >
            Zoom to {formatDuration(lengthOf(axis.selection))}
          </Button>
          <Button icon="close" data-key="escape" title="Clear the selection (Esc)" onClick={() => axis.select(null)} />
        </>
      ) : (
        <span className="muted hint">Drag across a graph to select a time</span>
      )}
      <span className="grow" />
      <span className="buttons">
        <Button icon="zoomIn" data-key="w" title="Zoom in (W)" onClick={() => axis.scale(1 / ZOOM_STEP)} />
        <Button
          icon="zoomOut"
          data-key="s"
          title="Zoom out (S)"
          disabled={!axis.zoom}
          onClick={() => axis.scale(ZOOM_STEP)}
        />
        <Button
          icon="chevronLeft"
          data-key="a"
          title="Pan left (A)"
          disabled={!axis.zoom}
          onClick={() => axis.pan(-PAN_STEP)}
        />
        <Button
          icon="chevron"
          data-key="d"
          title="Pan right (D)"
          disabled={!axis.zoom}
          onClick={() => axis.pan(PAN_STEP)}
        />
        <Button
          look="quiet"
          data-key="0"
          title="Show the whole trace (0)"
          disabled={!axis.active}
          onClick={() => axis.reset()}
        >
          Whole trace
        </Button>
        <Button look="quiet" icon="undo" data-key="u" title="Undo (U)" disabled={!canUndo()} onClick={undo}>
          Undo
        </Button>
      </span>
    </>
  );
}

export function RangeBar() {
  const process = useParams().get("process") ?? "";
  return (
    <div className="bar range">
      <Field
        label="Process"
        className={process ? "process active" : "process"}
        placeholder="All"
        help="A name or pid. Clicking one in a legend sets it too"
        value={process}
        onCommit={(text) => navigate({ process: text || null })}
      />
      {process && <Button icon="close" title="Show all processes" onClick={() => navigate({ process: null })} />}
      <TimeControls />
    </div>
  );
}
