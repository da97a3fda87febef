// The rows of any table in time order, with the fields and stack of the selected one.
import { useMemo } from "react";

import { withOptions } from "../api/client";
import { type Cell, type Cells, numberOf, type Result, textOf } from "../api/result";
import { keyOf, useQuery } from "../api/useQuery";
import { formatNumber } from "../format";
import { TableGraph } from "../graph/TableGraph";
import { Grid } from "../grid/Grid";
import { columnFor, flatRows, type GridColumn } from "../grid/model";
import { hash } from "../hash";
import { StackList } from "../stacks/StackList";
import { rangeOptions, useTimeAxis } from "../state/time";
import { findTable, useProcess, useTrace } from "../state/trace";
import { adjust, navigate, useParams } from "../state/url";
import { Button } from "../ui/Button";
import { Field, Select } from "../ui/Field";
import { Empty, FailureNotice } from "../ui/Notice";
import { QueryActions } from "../ui/QueryActions";

const PAGE_ROWS = 500;
/** They are in the details beside the list. */
const NOT_LISTED = ["stack", "waker_stack", "address", "time_utc", "thread"];
const NOT_LISTED_WITH_FIELDS = ["module", "function"];

const isObject = (cell: Cell | undefined): cell is Record<string, Cell> =>
  typeof cell === "object" && cell !== null && !Array.isArray(cell);

function listedColumns(result: Result): GridColumn[] {
  const hasFields = result.columns.some(({ name }) => name === "fields");
  return result.columns
    .filter(
      ({ name, isDetail }) =>
        !isDetail && !NOT_LISTED.includes(name) && !(hasFields && NOT_LISTED_WITH_FIELDS.includes(name)),
    )
    .map((column) => {
      const plain = columnFor(column, result.rows);
      if (column.name !== "fields") return plain;
      const summary = (fields: Cell | undefined) =>
        Object.entries(isObject(fields) ? fields : {}).map(([name, value]) => `${name}=${textOf(value)}`);
      return { ...plain, grows: true, text: ({ cells }) => summary(cells.fields).join("  ") };
    });
}

function Values({ title, values }: { title: string; values: Cells }) {
  const entries = Object.entries(values).filter(([, value]) => value !== null && value !== "");
  return entries.length === 0 ? null : (
    <>
      <h3>{title}</h3>
      <dl aria-label={title}>
        {entries.map(([name, value]) => (
          <div key={name}>
            <dt className="muted">{name}</dt>
            <dd>{textOf(value)}</dd>
          </div>
        ))}
      </dl>
    </>
  );
}

function Details({ cells: { fields, stack, waker_stack: wakerStack, ...columns } }: { cells: Cells }) {
  return (
    <aside className="details" aria-label="Event">
      <Values title="Fields" values={isObject(fields) ? fields : {}} />
      {stack && <h3>Stack</h3>}
      {stack && <StackList label="Stack" stack={textOf(stack)} />}
      {wakerStack && <h3>Waker&apos;s stack</h3>}
      {wakerStack && <StackList label="Waker's stack" stack={textOf(wakerStack)} />}
      <Values title="Columns" values={columns} />
    </aside>
  );
}

function Pager({ offset, total, go }: { offset: number; total: number; go: (offset: number) => void }) {
  const end = Math.min(offset + PAGE_ROWS, total);
  if (total <= PAGE_ROWS) return <span className="muted">{total === 1 ? "1 row" : `${total} rows`}</span>;
  return (
    <>
      <span className="muted total">
        {formatNumber(offset + 1)}–{formatNumber(end)} of {formatNumber(total)}
      </span>
      <Button icon="chevronLeft" title="Earlier rows" disabled={offset === 0} onClick={() => go(offset - PAGE_ROWS)} />
      <Button icon="chevron" title="Later rows" disabled={end === total} onClick={() => go(end)} />
    </>
  );
}

export function Events() {
  const trace = useTrace();
  const params = useParams();
  const table =
    params.get("table") ?? (findTable(trace, "events") ?? findTable(trace, "cpu") ?? trace.tables[0])?.name ?? "events";
  const [search, where] = [params.get("text") ?? "", params.get("filter") ?? ""];
  const options = {
    table,
    rows: true,
    search,
    where,
    process: useProcess(table),
    ...rangeOptions(useTimeAxis().active),
  };
  const query = { kind: "table", trace: trace.index, options };
  // A place in one list means nothing in another.
  const list = hash(keyOf(query)).toString(36);
  const isSameList = params.get("list") === list;
  const offset = isSameList ? Number(params.get("offset")) : 0;
  const selected = (isSameList ? params.get("event")?.split(".") : undefined) ?? [];
  const { value, failure, isLoading } = useQuery(withOptions(query, { offset, limit: PAGE_ROWS }));
  const columns = useMemo(() => (value ? listedColumns(value) : []), [value]);
  const rows = flatRows(value);
  const current = rows.find(({ id }) => id === selected.at(-1));
  const isInBox = failure?.option === "where";
  return (
    <div className="pane card">
      <TableGraph table={table} />
      <div className="bar filters">
        <Select
          label="Table"
          value={table}
          choices={trace.tables.map(({ name }) => ({ value: name, label: name }))}
          onChange={(next) => navigate({ table: next, filter: null })}
        />
        <Field
          isBare
          label="Search"
          className="find grow"
          placeholder="Search names, fields and stacks"
          value={search}
          onCommit={(text) => navigate({ text: text || null })}
        />
        <Field
          isBare
          label="Filter"
          className="grow"
          placeholder="Filter: duration_ms > 10"
          help="An expression, as for --where"
          value={where}
          error={isInBox ? failure.message : undefined}
          onCommit={(text) => navigate({ filter: text || null })}
        />
        {value && (
          <Pager
            offset={offset}
            total={numberOf(value.fields.total_rows)}
            go={(next) => navigate({ list, offset: next, event: null })}
          />
        )}
        <QueryActions query={query} />
      </div>
      {failure && !isInBox ? (
        <FailureNotice failure={failure} />
      ) : (
        <div className={isInBox ? "split stale" : "split"}>
          <Grid
            key={offset}
            label="Events"
            columns={columns}
            rows={rows}
            isLoading={isLoading}
            selected={selected}
            onSelect={(ids) => adjust({ list, offset, event: ids.join(".") || null })}
            empty={<Empty title="No rows match" />}
          />
          {current && <Details cells={current.cells} />}
        </div>
      )}
    </div>
  );
}
