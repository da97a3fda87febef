// What changed between two traces: a table of functions beside a red and blue flame graph.
import { useMemo } from "react";

import { withOptions } from "../api/client";
import { type Cell, numberOf, type Result, type Row, textOf } from "../api/result";
import { useQuery } from "../api/useQuery";
import { formatAmount, formatPercent } from "../format";
import { Grid } from "../grid/Grid";
import { columnFor, flatRows, type GridColumn, type GridRow } from "../grid/model";
import { Share } from "../grid/Share";
import { Filters } from "../stacks/Filters";
import { FlameGraph, FlameTools, useFlame } from "../stacks/FlameGraph";
import { FrameName } from "../stacks/FrameName";
import { BOXED_OPTIONS, useStackQuery } from "../stacks/query";
import { navigate, useParams } from "../state/url";
import { Field } from "../ui/Field";
import { Empty, FailureNotice, Warnings } from "../ui/Notice";
import { QueryActions } from "../ui/QueryActions";

const ROWS = 500;
const NAME_WIDTH = 180;
const CHANGE_WIDTH = 116;
/** They give frames the same names in both traces. */
const MATCHING_PRESETS = ["ignore-ids", "ignore-builds", "no-threads"];

const signed = (value: number, text: string) => (value > 0 ? `+${text}` : text);

function changeColumn(column: GridColumn, result: Result): GridColumn {
  const change = (row: Row) => numberOf(row.cells[column.name]);
  const largest = Math.max(...result.rows.map((row) => Math.abs(change(row))));
  const text = (row: GridRow) => signed(change(row), column.text(row));
  const render = (row: GridRow) => (
    <Share
      tone={change(row) > 0 ? "worse" : "better"}
      percent={(100 * change(row)) / (largest || 1)}
      text={text(row)}
    />
  );
  return { ...column, width: CHANGE_WIDTH, text, render };
}

function differenceColumns(result: Result): GridColumn[] {
  return ["name", "exc", "verdict", "before", "after", "inc"].flatMap((name) => {
    const found = result.columns.find((column) => column.name === name);
    if (!found) return [];
    const column = columnFor(found, result.rows);
    const render = (row: GridRow) => <FrameName name={column.text(row)} />;
    if (name === "name") return [{ ...column, width: NAME_WIDTH, grows: true, render }];
    return [name === "exc" || name === "inc" ? changeColumn(column, result) : column];
  });
}

function Totals({ fields }: Result) {
  const change = numberOf(fields.total);
  const amount = (cell: Cell | undefined) => formatAmount(numberOf(cell), textOf(fields.unit));
  const share = fields.before ? formatPercent(numberOf(fields.change_percent)) : amount(change);
  return (
    <span className="total grow" aria-label="Totals">
      {amount(fields.before)} → {amount(fields.after)}{" "}
      <b className={change > 0 ? "worse" : "better"}>{signed(change, share)}</b>{" "}
      <span className="muted">
        {fields.significant ? "beyond" : "within"} the noise of ±{amount(fields.noise)}
      </span>
    </span>
  );
}

export function Differences({ baseline }: { baseline: number }) {
  const params = useParams();
  const find = params.get("find") ?? "";
  const stackQuery = useStackQuery();
  // A pid means nothing in the other trace.
  const table = { ...stackQuery("diff", { process: null }), baseline };
  const presets = [...params.getAll("preset"), ...MATCHING_PRESETS];
  const graph = { ...stackQuery("flame", { process: null, preset: presets }), baseline };
  const { value, failure, isLoading } = useQuery(withOptions(table, { limit: ROWS }));
  const columns = useMemo(() => (value ? differenceColumns(value) : []), [value]);
  const flame = useFlame(graph);
  if (failure)
    return (
      <>
        <Filters failure={failure} />
        {!BOXED_OPTIONS.includes(failure.option) && <FailureNotice failure={failure} />}
      </>
    );
  return (
    <>
      <Filters failure={undefined} />
      <Warnings warnings={value?.warnings ?? []} />
      <div className="split">
        <div className="pane differences">
          <div className="bar">
            {value && <Totals {...value} />}
            <QueryActions query={table} />
          </div>
          <Grid
            label="Differences"
            columns={columns}
            rows={flatRows(value)}
            isLoading={isLoading}
            onActivate={({ cells }) => navigate({ find: textOf(cells.name) })}
            empty={<Empty title="Neither trace has samples here" />}
          />
        </div>
        <div className="pane side">
          <div className="bar">
            <span className="states muted grow">
              <span>
                <i className="swatch worse" /> Grew
              </span>
              <span>
                <i className="swatch better" /> Shrank
              </span>
            </span>
            <FlameTools />
            <Field
              isBare
              label="Find"
              className="find"
              value={find}
              onCommit={(text) => navigate({ find: text || null })}
            />
            <QueryActions query={graph} format="svg" />
          </div>
          {flame.failure ? <FailureNotice failure={flame.failure} /> : <FlameGraph flame={flame} />}
        </div>
      </div>
    </>
  );
}
