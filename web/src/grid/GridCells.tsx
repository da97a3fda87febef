// The cells of one row. There are hundreds on show, so each has as few elements and clips as it can.
import { memo } from "react";

import { Icon } from "../ui/Icon";
import { fitsIn, type GridColumn, type GridRow } from "./model";

const INDENT = 14;

interface Props {
  columns: readonly GridColumn[];
  row: GridRow;
  /** The depth that is drawn with no indent. */
  baseDepth: number;
}

function treeCell(column: GridColumn, row: GridRow, baseDepth: number) {
  const text = column.text(row);
  return (
    <div key={column.name} role="gridcell" className="cell clipped" title={text}>
      <span className="twisty" style={{ marginLeft: Math.max(0, row.depth - baseDepth) * INDENT }}>
        {row.isOpen !== undefined && <Icon name={row.isOpen ? "chevronDown" : "chevron"} />}
      </span>
      {column.render && !row.isMore ? column.render(row) : text}
    </div>
  );
}

function plainCell(column: GridColumn, row: GridRow) {
  const text = column.text(row);
  const classes = [
    "cell",
    column.isNumber && "number",
    row.cells[column.name] === 0 && "zero",
    !(column.isNumber && fitsIn(column, text)) && "clipped",
  ];
  return (
    <div
      key={column.name}
      role="gridcell"
      className={classes.filter(Boolean).join(" ")}
      title={column.isNumber ? undefined : text}
    >
      {column.render && !row.isMore ? column.render(row) : text}
    </div>
  );
}

/** Rows are made anew whenever a tree changes, but one that shows the same keeps its `cells`. */
function showsSame(old: Props, next: Props): boolean {
  return (
    old.columns === next.columns &&
    old.row.cells === next.row.cells &&
    old.row.isOpen === next.row.isOpen &&
    old.row.depth - old.baseDepth === next.row.depth - next.baseDepth
  );
}

export const GridCells = memo(function GridCells({ columns, row, baseDepth }: Props) {
  return columns.map((column) => (column.isTree ? treeCell(column, row, baseDepth) : plainCell(column, row)));
}, showsSame);

export function isOnTwisty({ target }: { target: EventTarget }): boolean {
  return target instanceof Element && target.closest(".twisty") !== null;
}
