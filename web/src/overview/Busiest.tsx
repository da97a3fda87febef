// The first screen's two short lists: processes and functions, over the selected time.
import { withOptions } from "../api/client";
import { type Cell, numberOf, textOf } from "../api/result";
import { useQuery } from "../api/useQuery";
import { formatPercent } from "../format";
import { Grid } from "../grid/Grid";
import { columnFor, flatRows, type GridColumn } from "../grid/model";
import { Share } from "../grid/Share";
import { FRESH_VIEW, frameMenu } from "../stacks/actions";
import { useStackColumns } from "../stacks/columns";
import { NO_STACK_SETTINGS } from "../stacks/query";
import { lengthOf, rangeOptions, useTimeAxis } from "../state/time";
import { type Graph, useTrace } from "../state/trace";
import { navigate, useParams } from "../state/url";
import { Link } from "../ui/Link";
import { Empty, FailureNotice } from "../ui/Notice";
import { QueryActions } from "../ui/QueryActions";

const ROWS = 30;
const NAME_WIDTH = 160;
const SHARE_WIDTH = 110;
const HOT_COLUMNS = ["name", "exc_percent", "exc", "inc_percent", "when"];

function loadColumn(rangeMs: number): GridColumn {
  const percent = (cell: Cell | undefined) => (100 * numberOf(cell)) / rangeMs;
  return {
    name: "load",
    title: "% of a CPU",
    help: "Its mean use over the selected time; 100 is one CPU kept busy",
    width: SHARE_WIDTH,
    isNumber: true,
    text: ({ cells }) => formatPercent(percent(cells.total)),
    render: ({ cells }) => <Share percent={percent(cells.total)} text={percent(cells.total).toFixed(1)} />,
  };
}

export function BusiestProcesses({ graph }: { graph: Graph }) {
  const trace = useTrace();
  const axis = useTimeAxis();
  const process = useParams().get("process");
  const query = {
    kind: "timeline",
    trace: trace.index,
    options: { graph: graph.id, by: "process_key", series: ROWS, ...rangeOptions(axis.active) },
  };
  const { value, failure, isLoading } = useQuery(withOptions(query, { buckets: 1 }));
  const rows = flatRows(value);
  const [name, total] = ["name", "total"].flatMap(
    (wanted) =>
      value?.columns.filter((column) => column.name === wanted).map((column) => columnFor(column, rows)) ?? [],
  );
  const isTime = graph.id === "cpu" && value?.fields.unit === "%";
  const columns =
    name && total
      ? [
          { ...name, title: "Process", help: "Click one to show only it", width: NAME_WIDTH, grows: true },
          ...(isTime ? [loadColumn(lengthOf(axis.active ?? axis.whole))] : []),
          total,
        ]
      : [];
  return (
    <section className="card pane">
      <header className="bar">
        <h2 className="grow">Busiest processes</h2>
        <QueryActions query={query} />
      </header>
      {failure ? (
        <FailureNotice failure={failure} />
      ) : (
        <Grid
          label="Busiest processes"
          columns={columns}
          rows={rows}
          isLoading={isLoading}
          selected={rows.filter(({ cells }) => textOf(cells.pid) === process).map(({ id }) => id)}
          onSelect={(ids) => navigate({ process: textOf(rows.find(({ id }) => id === ids.at(-1))?.cells.pid) || null })}
          empty={<Empty title="Nothing ran in this range" />}
        />
      )}
    </section>
  );
}

export function useHotFunctions(isWanted: boolean) {
  const options = { process: useParams().get("process"), ...rangeOptions(useTimeAxis().active) };
  const query = { kind: "top", trace: useTrace().index, options };
  const loading = useQuery(isWanted ? withOptions(query, { limit: ROWS }) : null);
  return { query, ...loading, isLoading: loading.isLoading || !isWanted };
}

export function HotFunctions({
  top: { query, value, failure, isLoading },
}: {
  top: ReturnType<typeof useHotFunctions>;
}) {
  const params = useParams();
  const columns = useStackColumns(value, HOT_COLUMNS);
  return (
    <section className="card pane wide">
      <header className="bar">
        <h2>Hot functions</h2>
        <span className="muted grow clipped">Double-click one for its callers and source</span>
        <Link to={{ tab: "stacks", view: "flame", ...FRESH_VIEW, ...NO_STACK_SETTINGS }}>Flame graph</Link>
        <QueryActions query={query} />
      </header>
      {failure ? (
        <FailureNotice failure={failure} />
      ) : (
        <Grid
          label="Hot functions"
          columns={columns}
          rows={flatRows(value).filter(({ cells }) => cells.exc)}
          isLoading={isLoading}
          onActivate={({ cells }) =>
            navigate({
              tab: "stacks",
              view: "callers",
              focus: textOf(cells.name),
              source: textOf(cells.name),
              ...FRESH_VIEW,
              ...NO_STACK_SETTINGS,
              hot: "true",
            })
          }
          menu={(row) => frameMenu(row.cells, params)}
          empty={<Empty title="No samples here" />}
        />
      )}
    </section>
  );
}
