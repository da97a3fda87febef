// A table or tree of any length, of which only the rows in view are in the document.
import { type CSSProperties, type KeyboardEvent, type ReactNode, useEffect, useId, useRef, useState } from "react";

import { clamp } from "../format";
import { type MenuItem, openMenu } from "../ui/Menu";
import { type Point, pointOnScreen } from "../ui/position";
import { copyText } from "../ui/toast";
import { useSize } from "../ui/useSize";
import { GridCells, isOnTwisty } from "./GridCells";
import { GridHeader, type Sorting } from "./GridHeader";
import { type GridColumn, type GridRow, rowsAsText } from "./model";

export interface GridProps {
  label: string;
  /** Every row renders again when this is another array. */
  columns: readonly GridColumn[];
  rows: readonly GridRow[];
  /** Ids; the keys move from the last. Left out, the grid keeps its own. */
  selected?: readonly string[];
  onSelect?: (ids: string[]) => void;
  onToggle?: (row: GridRow) => void;
  /** Enter, or a double click. */
  onActivate?: (row: GridRow) => void;
  menu?: (row: GridRow, selected: GridRow[]) => MenuItem[];
  sorting?: Sorting;
  canDrag?: (column: GridColumn) => boolean;
  isLoading?: boolean;
  /** Shown when there are no rows. */
  empty?: ReactNode;
}

const ROW_HEIGHT = 24;
/** Beyond each edge, once it has been scrolled. Until then they would only delay the first showing. */
const SPARE_ROWS = 6;
/** Past this, a deep tree's indent slides left as it is scrolled, so that names stay in view. */
const DEEPEST_INDENT = 20;

function layout(columns: readonly GridColumn[], rowCount: number): CSSProperties {
  const tracks = columns.map(({ width, grows }) => (grows ? `minmax(${width}px, 1fr)` : `${width}px`));
  const minWidth = columns.reduce((sum, { width }) => sum + width, 0);
  return { "--tracks": tracks.join(" "), minWidth, height: (rowCount + 1) * ROW_HEIGHT } as CSSProperties;
}

/** The row that a key moves to, if it is such a key. */
function moveTarget(key: string, rows: readonly GridRow[], at: number, page: number): number | undefined {
  const depth = rows[at]?.depth ?? 0;
  const parent = rows.findLastIndex((row, index) => index < at && row.depth < depth);
  const targets: Partial<Record<string, number>> = {
    ArrowDown: at + 1,
    ArrowUp: at - 1,
    PageDown: at + page,
    PageUp: at - page,
    Home: 0,
    End: rows.length - 1,
    ArrowRight: rows[at]?.isOpen ? at + 1 : at,
    ArrowLeft: parent < 0 ? at : parent,
  };
  const target = targets[key];
  return target === undefined ? undefined : clamp(target, 0, rows.length - 1);
}

function scrollToRow(scroller: HTMLElement, index: number): void {
  const top = index * ROW_HEIGHT;
  const room = scroller.clientHeight - 2 * ROW_HEIGHT;
  const isFar = Math.abs(top - scroller.scrollTop - room / 2) > room;
  scroller.scrollTop = isFar ? top - room / 2 : clamp(scroller.scrollTop, top - room, top);
}

export function Grid(props: GridProps) {
  const { label, columns, rows, onToggle, onActivate, isLoading } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const pageRows = Math.floor(useSize(scroller).height / ROW_HEIGHT);
  const [topRow, setTopRow] = useState(0);
  const [hasScrolled, setHasScrolled] = useState(false);
  const [ownSelection, setOwnSelection] = useState<string[]>([]);
  const selected = props.selected ?? ownSelection;
  const select = props.onSelect ?? setOwnSelection;
  const cursorId = selected.at(-1);
  const cursor = rows.findIndex((row) => row.id === cursorId);

  useEffect(() => {
    if (scroller.current && cursor >= 0) scrollToRow(scroller.current, cursor);
  }, [cursor]);

  const selectTo = (index: number, extend: boolean) => {
    const anchor = extend ? rows.findIndex((row) => row.id === selected[0]) : -1;
    const from = anchor < 0 ? index : anchor;
    const ids = rows.slice(Math.min(from, index), Math.max(from, index) + 1).map((row) => row.id);
    select(from <= index ? ids : ids.reverse());
  };

  const showMenu = (at: Point, row: GridRow) => {
    const chosen = selected.includes(row.id) ? rows.filter((other) => selected.includes(other.id)) : [row];
    if (chosen.length === 1) select([row.id]);
    const own = row.isMore ? [] : (props.menu?.(row, chosen) ?? []);
    openMenu(at, [
      ...own,
      {
        label: chosen.length > 1 ? "Copy rows" : "Copy row",
        hint: "Ctrl+C",
        startsGroup: own.length > 0,
        run: () => copyText(rowsAsText(columns, chosen)),
      },
    ]);
  };

  const activate = (row: GridRow) => (row.isMore ? onToggle : (onActivate ?? onToggle))?.(row);

  const handleKey = (event: KeyboardEvent<HTMLElement>) => {
    if (event.target !== event.currentTarget || event.altKey || !rows.length) return;
    const { key } = event;
    const row = rows[cursor];
    const target = moveTarget(key, rows, cursor, pageRows - 1);
    const isCommand = event.ctrlKey || event.metaKey;
    const box = document.getElementById(`${id}-${cursor}`)?.getBoundingClientRect();
    if (row && key === (row.isOpen ? "ArrowLeft" : "ArrowRight") && row.isOpen !== undefined) onToggle?.(row);
    else if (target !== undefined) selectTo(target, event.shiftKey);
    else if (row && key === "Enter") activate(row);
    else if (row && box && ["m", "ContextMenu"].includes(key))
      showMenu({ x: box.left + box.width / 4, y: box.bottom }, row);
    else if (isCommand && key === "c")
      copyText(rowsAsText(columns, row ? rows.filter((it) => selected.includes(it.id)) : rows));
    else if (row && key === "Escape") select([]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };

  const spare = hasScrolled ? SPARE_ROWS : 0;
  const first = clamp(topRow - spare, 0, Math.max(0, rows.length - pageRows));
  const visible = rows.slice(first, topRow + pageRows + spare);
  const baseDepth = Math.max(
    0,
    (rows[cursor >= first && cursor < first + visible.length ? cursor : topRow]?.depth ?? 0) - DEEPEST_INDENT,
  );
  return (
    <div
      ref={scroller}
      className="grid"
      role="treegrid"
      tabIndex={0}
      aria-label={label}
      aria-busy={isLoading}
      aria-rowcount={rows.length}
      aria-multiselectable
      aria-activedescendant={cursor < 0 ? undefined : `${id}-${cursor}`}
      onScroll={(event) => {
        setHasScrolled(true);
        setTopRow(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT));
      }}
      onKeyDown={handleKey}
    >
      <div className="grid-sheet" style={layout(columns, rows.length)}>
        {columns.length > 0 && <GridHeader columns={columns} sorting={props.sorting} canDrag={props.canDrag} />}
        <div style={{ height: first * ROW_HEIGHT }} />
        {visible.map((row, offset) => (
          <div
            key={row.id}
            id={`${id}-${first + offset}`}
            role="row"
            className={row.isMore ? "grid-row more" : "grid-row"}
            aria-level={row.depth + 1}
            aria-expanded={row.isOpen}
            aria-selected={selected.includes(row.id)}
            onClick={(event) => {
              const others = selected.filter((other) => other !== row.id);
              if (row.isOpen !== undefined && isOnTwisty(event)) onToggle?.(row);
              if (row.isMore) onToggle?.(row);
              else if (event.ctrlKey || event.metaKey)
                select(others.length < selected.length ? others : [...others, row.id]);
              else selectTo(first + offset, event.shiftKey);
            }}
            onDoubleClick={(event) => isOnTwisty(event) || activate(row)}
            onContextMenu={(event) => {
              event.preventDefault();
              showMenu(pointOnScreen(event), row);
            }}
          >
            <GridCells columns={columns} row={row} baseDepth={baseDepth} />
          </div>
        ))}
      </div>
      {!rows.length && !isLoading && props.empty}
    </div>
  );
}
