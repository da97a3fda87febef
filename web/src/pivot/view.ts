// One panel's pivot table, as the address describes it. Its parameters begin with the graph's id.
import type { Query } from "../api/client";
import { FRESH_VIEW } from "../stacks/actions";
import { NO_STACK_SETTINGS } from "../stacks/query";
import { rangeOptions, useTimeAxis } from "../state/time";
import { findTable, type Graph, hasColumn, type Table, useProcess, useTrace } from "../state/trace";
import { type Changes, navigate, useParams } from "../state/url";

export interface PivotView {
  table: Table | undefined;
  prefix: string;
  /** Empty to list the rows themselves. */
  by: string[];
  /** The user's own filters. */
  where: string[];
  /** Selects the one lane that the table is narrowed to, or is "". */
  lane: string;
  /** All that selects its rows, apart from the page's process and time. */
  rowOptions: { where: string[]; search: string | null; allocated: string | null };
  /** What the command line would run. */
  query: Query;
  get: (name: string) => string | null;
  change: (changes: Changes) => void;
}

export const NO_GROUPS = "none";

const LANE_GROUPS: Partial<Record<string, string>> = {
  threads: "process,tid",
  processes: "process,pid",
  cpus: "cpu,process,tid",
  spans: "name,process,tid",
};

/** Splits at the commas that are outside brackets and quotes. */
export function splitList(list: string): string[] {
  return (list.match(/(?:"[^"]*"|\([^)]*\)|[^,])+/g) ?? []).map((item) => item.trim());
}

function usualGroups(graph: Graph, table: Table | undefined): string {
  if (graph.lanes === "threads" && graph.table === "waits") return "reason,thread,waker_thread,waker_stack";
  const groups =
    LANE_GROUPS[graph.lanes] ?? (table?.by || (hasColumn(table, "provider") ? "provider,name" : NO_GROUPS));
  return groups !== NO_GROUPS && hasColumn(table, "stack") && graph.table !== "runs" ? `${groups},stack` : groups;
}

export function usePivotView(graph: Graph): PivotView {
  const params = useParams();
  const trace = useTrace();
  const table = findTable(trace, graph.table);
  const prefix = `${graph.id}:`;
  const get = (name: string) => params.get(prefix + name);
  const by = get("by") ?? usualGroups(graph, table);
  const where = params.getAll(`${prefix}where`);
  const lane = get("lane") ?? "";
  const rowOptions = {
    where: [graph.where, graph.lanes === "spans" ? "duration_ms > 0" : "", lane, ...where].filter(Boolean),
    search: get("search"),
    allocated: get("allocated"),
  };
  const options = {
    table: graph.table,
    ...(by === NO_GROUPS ? { rows: true } : { by }),
    columns: get("columns"),
    sort: get("sort"),
    ...rowOptions,
    process: useProcess(graph.table),
    ...rangeOptions(useTimeAxis().active),
  };
  return {
    table,
    prefix,
    by: by === NO_GROUPS ? [] : splitList(by),
    where,
    lane,
    rowOptions,
    query: { kind: "table", trace: trace.index, options },
    get,
    change: (changes) => navigate(prefixed(prefix, changes)),
  };
}

/** Leads to the stacks of just the rows that the table adds up. */
export function stacksOfView({ table, rowOptions }: PivotView): Changes {
  return { ...NO_STACK_SETTINGS, ...FRESH_VIEW, tab: "stacks", of: table?.name ?? null, ...rowOptions };
}

export function prefixed(prefix: string, changes: Changes): Changes {
  return Object.fromEntries(Object.entries(changes).map(([name, value]) => [prefix + name, value]));
}

/** Rows and groups have different columns, so passing from one to the other starts afresh. */
export function regroup(view: PivotView, by: string[]): void {
  const changesShape = (by.length === 0) !== (view.by.length === 0);
  view.change({
    by: by.join(",") || NO_GROUPS,
    open: null,
    row: null,
    sort: null,
    ...(changesShape ? { columns: null } : {}),
  });
}
