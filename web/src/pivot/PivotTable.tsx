// The table under a graph: groups that unfold, or the rows themselves.
import { type ReactNode, useEffect, useMemo, useState } from "react";

import { type Failure, withOptions } from "../api/client";
import { numberOf, type Result, textOf } from "../api/result";
import { runQuery } from "../api/useQuery";
import { Grid } from "../grid/Grid";
import type { Sorting } from "../grid/GridHeader";
import { columnFor, type GridColumn, type GridRow } from "../grid/model";
import { Share } from "../grid/Share";
import { type TreeSource, useTree } from "../grid/useTree";
import { FRESH_VIEW } from "../stacks/actions";
import { FrameName } from "../stacks/FrameName";
import { NO_STACK_SETTINGS, tablesWithStacks, WALL } from "../stacks/query";
import { type Trace, useTrace } from "../state/trace";
import { navigate } from "../state/url";
import { Button } from "../ui/Button";
import { Chip } from "../ui/Chip";
import { Field } from "../ui/Field";
import type { MenuItem } from "../ui/Menu";
import { Empty, FailureNotice } from "../ui/Notice";
import { QueryActions } from "../ui/QueryActions";
import { attempt } from "../ui/toast";
import { ColumnsDialog } from "./ColumnsDialog";
import { GroupBar } from "./GroupBar";
import { savedViewItems } from "./savedView";
import { type PivotView, splitList, stacksOfView } from "./view";

const NAME_WIDTH = 280;
const SHARE_WIDTH = 96;
/** The columns of a tree that say where a row is, and are not shown. */
const PLACE_COLUMNS = ["column", "key", "children", "where"];

function sourceFor({ by, query }: PivotView): TreeSource {
  return {
    query: (under, limit) => withOptions(query, by.length ? { under, limit, depth: 1, selectors: true } : { limit }),
    children: ({ rows }) =>
      rows.map(({ cells }, index) => ({
        key: by.length ? textOf(cells.key) : String(index),
        cells,
        hasChildren: cells.children === true,
      })),
  };
}

function GroupName({ row: { cells } }: { row: GridRow }) {
  if (textOf(cells.column).endsWith("stack")) return <FrameName name={textOf(cells.name)} />;
  return <span data-column={textOf(cells.column)}>{textOf(cells.name)}</span>;
}

function columnsOf(top: Result, groupsTitle: string): GridColumn[] {
  const isTree = top.columns.some(({ name }) => name === "children");
  return top.columns
    .filter(({ name, isDetail }) => (isTree ? !PLACE_COLUMNS.includes(name) : !isDetail))
    .map((column, index) => {
      const plain = columnFor(column, top.rows);
      if (isTree && index === 0)
        return {
          ...plain,
          title: groupsTitle,
          width: NAME_WIDTH,
          grows: true,
          isTree,
          render: (row) => <GroupName row={row} />,
        };
      if (column.unit !== "%") return plain;
      return {
        ...plain,
        width: SHARE_WIDTH,
        render: (row) => <Share percent={numberOf(row.cells[column.name])} text={plain.text(row)} />,
      };
    });
}

function sortingOf(view: PivotView): Sorting {
  const [, sorted = "", direction] = /^(.*) (asc|desc)$/.exec(view.get("sort") ?? "") ?? [];
  const groups = view.by.join(" asc,");
  const isDescending = direction === "desc";
  return {
    column: view.by.length && sorted.split(" ")[0] === view.by[0] ? "name" : sorted,
    isDescending,
    canSort: () => true,
    onSort: ({ name, isTree, isNumber }) => {
      const next = (sorted === name ? !isDescending : isNumber) ? "desc" : "asc";
      view.change({ sort: isTree ? `${groups} asc` : `${name} ${next}` });
    },
  };
}

/** An expression for just the events behind some rows; "" if they have none. */
function selectorOf(rows: readonly GridRow[]): string {
  const selectors = rows.map(({ cells }) => textOf(cells.where)).filter(Boolean);
  return selectors.length > 1 ? selectors.map((selector) => `(${selector})`).join(" or ") : (selectors[0] ?? "");
}

/** A function's row lacks its module, and several may have a function of that name. Takes the largest. */
async function frameOf(view: PivotView, { cells }: GridRow): Promise<string> {
  const name = textOf(cells.name);
  if (cells.column !== "function") return name;
  const where = [...view.where, view.lane, textOf(cells.where)].filter(Boolean);
  const query = withOptions(view.query, { by: "module", columns: null, sort: null, where, limit: 1 });
  const module = textOf((await runQuery(query, new AbortController().signal)).rows[0]?.cells.module);
  return module ? `${module}!${name}` : name;
}

async function showInStacks(view: PivotView, row: GridRow): Promise<void> {
  const name = await frameOf(view, row);
  navigate({ ...stacksOfView(view), view: "callers", focus: name, source: name, hot: "true" });
}

function showSpanStacks(trace: Trace, { cells }: GridRow): void {
  const of = tablesWithStacks(trace).includes(WALL) ? WALL : null;
  navigate({ ...NO_STACK_SETTINGS, ...FRESH_VIEW, tab: "stacks", view: "flame", of, span: textOf(cells.name) });
}

const isFrame = ({ cells }: GridRow) => cells.column === "stack" || cells.column === "function";
const filtersWith = (view: PivotView, filter: string) => [...new Set([...view.where, filter])].filter(Boolean);

function Toolbar({ view, failure, children }: { view: PivotView; failure: Failure | undefined; children: ReactNode }) {
  const addFilter = (filter: string) => view.change({ where: filtersWith(view, filter) });
  return (
    <>
      <div className="bar">
        <GroupBar view={view} />
        <Field
          isBare
          label="Search"
          className="find"
          help="Keep rows with this in any text, frame or field"
          value={view.get("search") ?? ""}
          onCommit={(search) => view.change({ search: search || null })}
        />
        <Field
          isBare
          label="Filter"
          className="find"
          placeholder="Filter: pid = 42"
          help="An expression, as for --where"
          value=""
          onCommit={addFilter}
        />
        {children}
      </div>
      {(view.where.length > 0 || view.lane) && (
        <div className="bar filters">
          <span className="muted">Only</span>
          {view.lane && (
            <Chip
              text={view.get("lane-name") ?? view.lane}
              onRemove={() => view.change({ lane: null, "lane-name": null, wait: null })}
            />
          )}
          {view.where.map((filter, index) => (
            <Chip
              key={filter}
              text={filter}
              aria-invalid={failure?.option === "where"}
              onRemove={() => view.change({ where: view.where.toSpliced(index, 1) })}
            />
          ))}
        </div>
      )}
    </>
  );
}

export function PivotTable({ view, onHighlight }: { view: PivotView; onHighlight: (selector: string) => void }) {
  const trace = useTrace();
  const tree = useTree(sourceFor(view), view.prefix);
  const [showsColumns, setShowsColumns] = useState(false);
  const rows = tree.value?.rows ?? [];
  const top = tree.value?.top;
  const groupsTitle = view.by.join(" › ");
  const columns = useMemo(() => (top ? columnsOf(top, groupsTitle) : []), [top, groupsTitle]);
  const chosen = rows.filter(({ id }) => tree.selected.includes(id));
  const selector = selectorOf(chosen);
  useEffect(() => {
    onHighlight(selector);
    return () => onHighlight("");
  }, [onHighlight, selector]);

  const dive = (row: GridRow | undefined) => row && attempt(tree.dive(row));
  const filterBy = (filter: string) => view.change({ where: filtersWith(view, filter), row: null });
  const menu = (row: GridRow, selected: GridRow[]): MenuItem[] =>
    view.by.length === 0
      ? []
      : [
          ...(isFrame(row)
            ? [{ label: "Callers and source", hint: "Enter", run: () => attempt(showInStacks(view, row)) }]
            : []),
          ...(view.table?.name === "events" && row.cells.column === "name"
            ? [{ label: "Stacks during these spans", run: () => showSpanStacks(trace, row) }]
            : []),
          { label: "Filter to the selection", run: () => filterBy(selectorOf(selected)) },
          { label: "Filter out the selection", run: () => filterBy(`not (${selectorOf(selected)})`) },
          { label: "Unfold the largest, all the way down", hint: "H", run: () => dive(row) },
        ];

  return (
    <>
      <Toolbar view={view} failure={tree.failure}>
        <Button
          icon="flame"
          data-key="h"
          title="Unfold the largest, all the way down (H)"
          onClick={() => dive(chosen.at(-1) ?? rows[0])}
        />
        <Button icon="columns" title="Add or remove columns" onClick={() => setShowsColumns(true)} />
        <QueryActions query={view.query} more={savedViewItems(view, trace)} />
      </Toolbar>
      {tree.failure ? (
        <FailureNotice failure={tree.failure} />
      ) : (
        <Grid
          label={`Table of ${view.table?.name ?? ""}`}
          columns={columns}
          rows={rows}
          isLoading={tree.isLoading}
          selected={tree.selected}
          onSelect={tree.select}
          onToggle={tree.toggle}
          onActivate={(row) => (isFrame(row) ? attempt(showInStacks(view, row)) : tree.toggle(row))}
          menu={menu}
          sorting={sortingOf(view)}
          canDrag={() => view.by.length === 0}
          empty={<Empty title="No rows in this range" />}
        />
      )}
      {showsColumns && (
        <ColumnsDialog
          view={view}
          shown={splitList(view.get("columns") ?? textOf(top?.fields.view_columns))}
          onClose={() => setShowsColumns(false)}
        />
      )}
    </>
  );
}
