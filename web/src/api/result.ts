// A query's result, and how it is read from what src/server/result_json.c writes.

export type Cell = null | boolean | number | string | Cell[] | { [name: string]: Cell };
export type Cells = Partial<Record<string, Cell>>;

export interface Column {
  name: string;
  title: string;
  unit: string;
  help: string;
  /** The command line leaves it out of text. */
  isDetail: boolean;
}

export interface Row {
  depth: number;
  cells: Cells;
}

export interface ResultTable {
  columns: Column[];
  rows: Row[];
  omitted: number;
  fields: Cells;
}

export interface Result extends ResultTable {
  notes: string[];
  warnings: string[];
  sections: Partial<Record<string, ResultTable>>;
}

interface PackedTable extends Omit<ResultTable, "rows"> {
  rows: [depth: number, ...cells: Cell[]][];
}

export interface PackedResult extends PackedTable {
  notes: string[];
  warnings: string[];
  sections: Record<string, PackedTable>;
}

function unpackTable(table: PackedTable): ResultTable {
  // SQL may give two columns one name.
  const columns = table.columns.map((column, index) =>
    table.columns.findIndex(({ name }) => name === column.name) < index
      ? { ...column, name: `${column.name}:${index}` }
      : column,
  );
  const rows = table.rows.map((packed) => {
    const cells: Cells = {};
    columns.forEach(({ name }, index) => (cells[name] = packed[index + 1]));
    return { depth: packed[0], cells };
  });
  return { ...table, columns, rows };
}

export function unpack(result: PackedResult): Result {
  const sections = Object.entries(result.sections).map(([name, table]) => [name, unpackTable(table)] as const);
  return { ...result, ...unpackTable(result), sections: Object.fromEntries(sections) };
}

/** Each item of a list counts as one. */
export function countCells(cells: readonly Cell[]): number {
  return cells.reduce<number>((sum, cell) => sum + (Array.isArray(cell) ? countCells(cell) : 1), 0);
}

export function textOf(cell: Cell | undefined): string {
  if (cell === null || cell === undefined) return "";
  return typeof cell === "object" ? JSON.stringify(cell) : String(cell);
}

export function numberOf(cell: Cell | undefined): number {
  return typeof cell === "number" ? cell : 0;
}

export function listOf(cell: Cell | undefined): Cell[] {
  return Array.isArray(cell) ? cell : [];
}

/** A missing value is NaN. */
export function numbersOf(cell: Cell | undefined): number[] {
  return listOf(cell).map((value) => (typeof value === "number" ? value : NaN));
}
