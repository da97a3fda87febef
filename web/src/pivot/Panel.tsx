// One graph of the explorer, with its pivot table beneath it.
import { useState } from "react";

import { withOptions } from "../api/client";
import { LaneGraph, ThreadStates } from "../graph/LaneGraph";
import type { LanePoint } from "../graph/lanes";
import { SeriesGraph } from "../graph/SeriesGraph";
import { useGraphQuery, usePlot } from "../graph/usePlot";
import { type Graph, hasColumn } from "../state/trace";
import { type Changes, navigate } from "../state/url";
import { Button } from "../ui/Button";
import { Link } from "../ui/Link";
import { PivotTable } from "./PivotTable";
import { type PivotView, prefixed, stacksOfView, usePivotView } from "./view";
import { WaitDetails } from "./WaitDetails";

interface GraphProps {
  graph: Graph;
  view: PivotView;
  /** Selects the events behind the table's selected rows, or is "". */
  highlight: string;
}

/** As many as the legend has room for. */
const SERIES = 6;

/** Once the user has regrouped the table, the graph has a series for each of its top rows. */
function seriesColumn(view: PivotView): string | undefined {
  const first = view.table?.columns.find(({ name }) => name === view.by[0]);
  if (!view.get("by") || !first || first.type === "stack") return undefined;
  return first.name === "process" ? "process_key" : first.name;
}

function PanelGraph({ graph, view, highlight }: GraphProps) {
  const query = useGraphQuery(graph, { by: seriesColumn(view), where: view.where, series: SERIES });
  const lit = usePlot(highlight ? withOptions(query, { where: [...view.where, highlight] }) : null);
  return <SeriesGraph label={graph.title} plot={usePlot(query)} highlight={lit.failure ? undefined : lit.value} />;
}

/** Narrows the table to a lane, and the time to the wait, turn or span that was clicked. */
function chooseLane(graph: Graph, view: PivotView, point: LanePoint | undefined): void {
  const interval = point?.interval;
  const wait = interval && graph.table === "waits" ? (interval.start + interval.end) / 2 : null;
  const time: Changes = interval ? { start: interval.start, end: interval.end } : {};
  navigate({
    ...time,
    ...prefixed(view.prefix, { lane: point?.lane.where ?? null, "lane-name": point?.lane.name ?? null, wait }),
  });
}

function PanelLanes({ graph, view, highlight }: GraphProps) {
  const where = [view.lane, ...view.where, highlight].filter(Boolean);
  const query = useGraphQuery(graph, { graph: graph.table, by: "none", where });
  const lit = usePlot(highlight ? query : null);
  return (
    <LaneGraph
      graph={graph}
      chosen={view.lane}
      highlight={lit.failure ? undefined : lit.value}
      onChoose={(point) => chooseLane(graph, view, point)}
    />
  );
}

export function Panel({ graph, onClose }: { graph: Graph; onClose: () => void }) {
  const view = usePivotView(graph);
  const [highlight, setHighlight] = useState("");
  const hasTable = view.get("table") !== "off";
  const wait = view.get("wait");
  const Drawing = graph.lanes ? PanelLanes : PanelGraph;
  return (
    <section className={hasTable ? "panel with-table" : "panel"} aria-label={graph.title}>
      <header className="bar">
        <h2>{graph.title}</h2>
        <span className="muted grow clipped">{graph.help}</span>
        {graph.lanes === "threads" && graph.table === "waits" && <ThreadStates />}
        {hasColumn(view.table, "stack") && graph.table !== "runs" && <Link to={stacksOfView(view)}>Stacks</Link>}
        <Button
          icon="table"
          title="Show or hide the table"
          aria-pressed={hasTable}
          onClick={() => view.change({ table: hasTable ? "off" : null })}
        />
        <Button icon="close" title={`Close ${graph.title}`} onClick={onClose} />
      </header>
      {graph.hasTimes && <Drawing graph={graph} view={view} highlight={highlight} />}
      {wait && <WaitDetails thread={view.lane} time={wait} onClose={() => view.change({ wait: null })} />}
      {hasTable && !wait && <PivotTable view={view} onHighlight={setHighlight} />}
    </section>
  );
}
