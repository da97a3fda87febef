// What the page knows of the trace that it shows: its graphs, tables and columns.
import { createContext, useContext } from "react";

import { type Cells, numberOf, type Result, textOf } from "../api/result";
import { runQuery } from "../api/useQuery";
import { capitalised } from "../format";
import type { Range } from "./time";
import { useParams } from "./url";

export interface Graph {
  id: string;
  title: string;
  category: string;
  help: string;
  table: string;
  /** Selects the graph's rows of its table; "" for all. */
  where: string;
  /** The kind of lanes, or "" for a graph of series. */
  lanes: string;
  /** False for a profile that has only totals: there is a table, but nothing to draw. */
  hasTimes: boolean;
}

export interface TableColumn {
  name: string;
  type: string;
  unit: string;
  help: string;
  /** Left out of lists unless asked for. */
  isHidden: boolean;
}

export interface Table {
  name: string;
  rowCount: number;
  help: string;
  /** How it is grouped unless the user says otherwise. */
  by: string;
  columns: TableColumn[];
}

export interface Trace {
  index: number;
  whole: Range;
  /** Such as "db1 · Linux 6.1.0". */
  origin: string;
  graphs: Graph[];
  tables: Table[];
}

function readGraphs(result: Result): Graph[] {
  return result.rows.map(({ cells }) => ({
    id: textOf(cells.id),
    title: cells.where ? textOf(cells.title) : capitalised(textOf(cells.title)),
    category: textOf(cells.category),
    help: textOf(cells.help),
    table: textOf(cells.table),
    where: textOf(cells.where),
    lanes: textOf(cells.lanes),
    hasTimes: cells.has_times === true,
  }));
}

export function readColumn({ column, type, unit, help, hidden }: Cells): TableColumn {
  return {
    name: textOf(column),
    type: textOf(type),
    unit: textOf(unit),
    help: textOf(help),
    isHidden: hidden === true,
  };
}

function readTables(result: Result): Table[] {
  const columns = result.sections.table_columns?.rows ?? [];
  return result.rows.map(({ cells }) => ({
    name: textOf(cells.table),
    rowCount: numberOf(cells.rows),
    help: textOf(cells.help),
    by: textOf(cells.by),
    columns: columns.filter((row) => row.cells.table === cells.table).map((row) => readColumn(row.cells)),
  }));
}

export async function loadTrace(index: number, signal: AbortSignal): Promise<Trace> {
  const [graphs, tables] = await Promise.all([
    runQuery({ kind: "graphs", trace: index }, signal),
    runQuery({ kind: "table", trace: index }, signal),
  ]);
  const { fields } = graphs;
  const start = numberOf(fields.start_ms);
  return {
    index,
    whole: { start, end: numberOf(fields.end_ms) > start ? numberOf(fields.end_ms) : start + 1 },
    origin: [fields.host, fields.system, fields.cpu_count && `${textOf(fields.cpu_count)}-CPU machine`]
      .filter(Boolean)
      .map(textOf)
      .join(" · "),
    graphs: readGraphs(graphs),
    tables: readTables(tables).filter((table) => table.rowCount > 0),
  };
}

export const TraceContext = createContext<Trace | null>(null);

export function useTrace(): Trace {
  const trace = useContext(TraceContext);
  if (!trace) throw new Error("no trace is open");
  return trace;
}

export function findTable(trace: Trace, name: string): Table | undefined {
  return trace.tables.find((table) => table.name === name);
}

export function hasColumn(table: Table | undefined, name: string): boolean {
  return table?.columns.some((column) => column.name === name) ?? false;
}

/** The graph that stands for a table, or failing that for the trace. */
export function mainGraph(trace: Trace, table = "cpu"): Graph | undefined {
  const graphs = trace.graphs.filter((graph) => graph.hasTimes && !graph.lanes);
  return graphs.find((graph) => graph.table === table) ?? graphs.find((graph) => graph.id === "cpu") ?? graphs[0];
}

/** Each counter has a graph of only its own rows, so a table's filters choose among them. */
export function graphOfRows(trace: Trace, table: string, filters: readonly string[]): Graph | undefined {
  const bare = (filter: string) => filter.replace(/['"\s]/g, "");
  return trace.graphs.find(
    (graph) => graph.table === table && (!graph.where || filters.map(bare).includes(bare(graph.where))),
  );
}

/** The process that the page is narrowed to, where a table has processes to choose among. */
export function useProcess(table: string): string | null {
  const process = useParams().get("process");
  return hasColumn(findTable(useTrace(), table), "pid") ? process : null;
}
