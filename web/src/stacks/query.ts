// The stack viewer's settings. Each is a parameter of the address, named as its option on the command line.
import type { Options, Query } from "../api/client";
import { rangeOptions, useTimeAxis } from "../state/time";
import { findTable, hasColumn, type Trace, useTrace } from "../state/trace";
import { type Changes, useParams } from "../state/url";

/** Those with a box or list of their own. */
export const BOXED_OPTIONS = ["preset", "group", "fold", "fold-percent", "include", "exclude"];
/** Those that come only from a link, and are shown as chips. */
export const LINKED_OPTIONS = ["thread", "span", "where", "search"];

export const STACK_OPTIONS = ["allocated", "weight", ...BOXED_OPTIONS, ...LINKED_OPTIONS];

/** For a link from a view that none of them applies to, so that the numbers stay the same. */
export const NO_STACK_SETTINGS: Changes = Object.fromEntries(["of", ...STACK_OPTIONS].map((name) => [name, null]));

export const WALL = "wall";

export function tablesWithStacks(trace: Trace): string[] {
  const names = trace.tables.filter((table) => hasColumn(table, "stack")).map(({ name }) => name);
  const hasCpu = names.includes("cpu");
  const first = hasCpu ? ["cpu", ...(findTable(trace, "waits") ? [WALL] : [])] : [];
  return [...first, ...names.filter((name) => name !== "cpu")];
}

export function useStackTable(): string {
  const tables = tablesWithStacks(useTrace());
  return useParams().get("of") ?? tables[0] ?? "cpu";
}

/** Makes a query of any kind of stack view, under the present settings. */
export type StackQuery = (kind: string, options?: Options) => Query;

export function useStackQuery(): StackQuery {
  const params = useParams();
  const trace = useTrace();
  const table = useStackTable();
  const names = ["process", ...STACK_OPTIONS];
  const settings = {
    of: table === "cpu" ? null : table,
    ...rangeOptions(useTimeAxis().active),
    ...Object.fromEntries(names.map((name) => [name, params.getAll(name).filter(Boolean)])),
  };
  return (kind, options) => ({ kind, trace: trace.index, options: { ...settings, ...options } });
}
