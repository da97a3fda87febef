// The columns of the stack views, from those that the query gives.
import { useMemo } from "react";

import { numberOf, type Result, textOf } from "../api/result";
import { columnFor, type GridColumn, type GridRow } from "../grid/model";
import { Share } from "../grid/Share";
import { FrameName, matches } from "./FrameName";
import { WhenBar } from "./WhenBar";

const NAME_WIDTH = 260;
const SHARE_WIDTH = 84;
const WHEN_WIDTH = 176;
const NARROW_COLUMNS = 4;

export const BY_NAME_COLUMNS = [
  "name",
  "exc_percent",
  "exc",
  "inc_percent",
  "inc",
  "exc_count",
  "when",
  "first_ms",
  "last_ms",
];
export const TREE_COLUMNS = [
  "name",
  "inc_percent",
  "inc",
  "exc_percent",
  "exc",
  "inc_count",
  "when",
  "first_ms",
  "last_ms",
];

interface Look {
  find?: string;
  isTree?: boolean;
  /** It shares the screen with the source, so it does without the lesser columns. */
  isNarrow?: boolean;
}

function styled(column: GridColumn, result: Result, { find = "", isTree }: Look): GridColumn {
  const cell = (row: GridRow) => row.cells[column.name];
  if (column.name === "name") {
    const render = (row: GridRow) => <FrameName name={textOf(cell(row))} isMatch={matches(textOf(cell(row)), find)} />;
    return { ...column, width: NAME_WIDTH, grows: true, isTree, render };
  }
  if (column.name === "when") {
    const range = { start: numberOf(result.fields.start_ms), end: numberOf(result.fields.end_ms) };
    const help = "Its cost over the selected time. Drag along a bar to select part of that";
    return { ...column, help, width: WHEN_WIDTH, render: (row) => <WhenBar when={textOf(cell(row))} range={range} /> };
  }
  if (column.name.endsWith("_percent"))
    return {
      ...column,
      width: SHARE_WIDTH,
      render: (row) => <Share percent={numberOf(cell(row))} text={column.text(row)} />,
    };
  return column;
}

function stackColumns(result: Result, names: readonly string[], look: Look): GridColumn[] {
  const hasFolds = result.rows.some(({ cells }) => cells.fold) && names.includes("exc_count");
  const all = hasFolds ? [...names, "fold"] : names;
  return (look.isNarrow ? names.slice(0, NARROW_COLUMNS) : all).flatMap((name) => {
    const column = result.columns.find((candidate) => candidate.name === name);
    return column
      ? [
          styled(
            columnFor(name.endsWith("_count") ? { ...column, title: "Count", unit: "count" } : column, result.rows),
            result,
            look,
          ),
        ]
      : [];
  });
}

export function useStackColumns(result: Result | undefined, names: readonly string[], look: Look = {}): GridColumn[] {
  const { find, isTree, isNarrow } = look;
  return useMemo(
    () => (result ? stackColumns(result, names, { find, isTree, isNarrow }) : []),
    [result, names, find, isTree, isNarrow],
  );
}
