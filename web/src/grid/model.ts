// What a grid shows, and columns made from a query's own.
import type { ReactNode } from "react";

import type { Cell, Cells, Column, ResultTable } from "../api/result";
import { formatCell } from "../format";

export interface GridRow {
  id: string;
  depth: number;
  cells: Cells;
  /** The keys from the top of the tree down to it. */
  path: readonly string[];
  /** Only for a row of a tree that has rows below it. */
  isOpen?: boolean;
  /** It stands for siblings that were left out. */
  isMore?: boolean;
}

export interface GridColumn {
  name: string;
  title: string;
  help: string;
  /** In pixels; the least, for one that grows. */
  width: number;
  grows?: boolean;
  isNumber?: boolean;
  /** It is indented, and has the arrow that unfolds a row. */
  isTree?: boolean;
  text: (row: GridRow) => string;
  render?: (row: GridRow) => ReactNode;
}

const CHARACTER_WIDTH = 7.5;
const PADDING = 26;
const MEASURED_ROWS = 100;
const WIDEST = 280;
const LARGE_AMOUNT = 100;
const MOMENTS = ["time_ms", "start_ms", "end_ms", "freed_ms"];

export function flatRows(table: ResultTable | undefined): GridRow[] {
  return (table?.rows ?? []).map(({ cells }, index) => ({ id: String(index), depth: 0, cells, path: [] }));
}

/** Moments keep their microseconds; large amounts have no use for them. */
function decimalsFor({ name, unit }: Column, cells: readonly (Cell | undefined)[]): number {
  const numbers = cells.filter((cell) => typeof cell === "number");
  if (unit === "%") return 1;
  if (unit === "bytes" || (unit !== "ms" && numbers.every(Number.isInteger))) return 0;
  return !MOMENTS.includes(name) && numbers.some((number) => Math.abs(number) >= LARGE_AMOUNT) ? 1 : 3;
}

const widthFor = (characters: number) => characters * CHARACTER_WIDTH + PADDING;

/** Only for numbers, whose characters are all about as wide. */
export function fitsIn(column: GridColumn, text: string): boolean {
  return widthFor(text.length) <= column.width;
}

/** As wide as its first rows need. Long text takes what room is left. */
export function columnFor(column: Column, rows: readonly { cells: Cells }[]): GridColumn {
  const { name, title, unit } = column;
  const cells = rows.slice(0, MEASURED_ROWS).map((row) => row.cells[name]);
  const decimals = decimalsFor(column, cells);
  // Formatting is slow, and the longest number is the least or the greatest.
  const numbers = cells.filter((cell) => typeof cell === "number");
  const measured =
    decimals && numbers.length === cells.length ? [Math.min(0, ...numbers), Math.max(0, ...numbers)] : cells;
  const characters = Math.max(title.length, ...measured.map((cell) => formatCell(cell, unit, decimals).length));
  const width = widthFor(characters);
  return {
    name,
    title,
    help: (column.help || title) + (unit ? ` (${unit})` : ""),
    width: Math.min(width, WIDEST),
    grows: width > WIDEST,
    isNumber: unit !== "" || cells.some((cell) => typeof cell === "number"),
    text: (row) => formatCell(row.cells[name], unit, decimals),
  };
}

export function columnsFor(table: ResultTable | undefined): GridColumn[] {
  return (table?.columns ?? []).map((column) => columnFor(column, table?.rows ?? []));
}

/** Tab-separated, as a spreadsheet pastes it. Text that it would run as a formula is marked as text. */
export function rowsAsText(columns: readonly GridColumn[], rows: readonly GridRow[]): string {
  const cell = (column: GridColumn, row: GridRow) => {
    const text = column.text(row).replace(/[\t\r\n]/g, " ");
    const safe = typeof row.cells[column.name] === "string" && /^[=+\-@"]/.test(text) ? `'${text}` : text;
    return column.isTree ? "  ".repeat(row.depth) + safe : safe;
  };
  const lines = [columns.map(({ title }) => title), ...rows.map((row) => columns.map((column) => cell(column, row)))];
  return lines.map((line) => line.join("\t")).join("\n");
}
