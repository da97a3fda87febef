// A flame graph that scrolls away from its root. A click zooms to a box; the arrow keys move among them.
import { type KeyboardEvent, type MouseEvent, useMemo, useRef, useState } from "react";

import { type Query, withOptions } from "../api/client";
import { type Cells, numberOf, type Result, textOf } from "../api/result";
import { type Loading, useAsync } from "../api/useAsync";
import { keyOf, runQuery } from "../api/useQuery";
import { clamp, formatAmount, formatPercent } from "../format";
import { SizedCanvas } from "../graph/Canvas";
import { navigate, useParams } from "../state/url";
import { Button } from "../ui/Button";
import { type MenuItem, openMenu } from "../ui/Menu";
import { Empty } from "../ui/Notice";
import { type Point, pointOnScreen, pointWithin } from "../ui/position";
import { Tooltip, TooltipLine } from "../ui/Tooltip";
import { useSize } from "../ui/useSize";
import { type Box, BOX_HEIGHT, drawFlame, layOut, matchedShare, pathOf, topOf } from "./flame";
import { wholeFlame } from "./views";

export interface Flame {
  result: Result;
  zoomDepth: number;
}

/** A zoom that a new range or filter has left with nothing falls back to the whole graph. */
export function useFlame(query: Query): Loading<Flame> {
  const path = useParams().getAll("zoom");
  const whole = wholeFlame(query);
  const zoomed = withOptions(whole, { path });
  return useAsync(keyOf(zoomed), async (signal) => {
    const result = path.length ? await runQuery(zoomed, signal).catch(() => undefined) : undefined;
    return result?.rows[path.length]
      ? { result, zoomDepth: path.length }
      : { result: await runQuery(whole, signal), zoomDepth: 0 };
  });
}

export function FlameTools() {
  const params = useParams();
  return (
    <>
      <Button
        icon="flip"
        title="Turn the graph the other way up"
        onClick={() => navigate({ icicle: params.has("icicle") ? null : "true" })}
      />
      {params.has("zoom") && <Button onClick={() => navigate({ zoom: null })}>Show all</Button>}
    </>
  );
}

function Details({ box: { name, cells }, fields }: { box: Box; fields: Cells }) {
  const amount = (value: number) => formatAmount(value, textOf(fields.unit));
  const share = (value: number) => `${amount(value)} · ${formatPercent((100 * value) / (numberOf(fields.total) || 1))}`;
  const [inc, before] = [numberOf(cells.inc), numberOf(cells.baseline_inc)];
  const lines: Record<string, string> =
    cells.baseline_inc === undefined
      ? { "With its callees": share(inc), Alone: share(numberOf(cells.exc)) }
      : { Before: amount(before), After: amount(before + inc), Change: (inc > 0 ? "+" : "") + amount(inc) };
  return (
    <>
      <strong>{name}</strong>
      {Object.entries(lines).map(([label, value]) => (
        <TooltipLine key={label} name={label} value={value} />
      ))}
    </>
  );
}

function neighbour(boxes: readonly Box[], box: Box, key: string, isIcicle: boolean): Box | undefined {
  if (key === (isIcicle ? "ArrowDown" : "ArrowUp")) return box.children[0] ?? box;
  if (key === (isIcicle ? "ArrowUp" : "ArrowDown")) return box.parent ?? box;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const level = boxes.filter(({ depth }) => depth === box.depth);
  return step ? (level[level.indexOf(box) + step] ?? box) : undefined;
}

interface Props {
  flame: Loading<Flame>;
  onActivate?: (frame: Cells) => void;
  menu?: (frame: Cells) => MenuItem[];
}

export function FlameGraph({ flame: { value, isLoading }, onActivate, menu }: Props) {
  const params = useParams();
  const scroller = useRef<HTMLDivElement>(null);
  const size = useSize(scroller);
  const [scroll, setScroll] = useState(0);
  const [pointer, setPointer] = useState<{ box: Box; at: Point } | null>(null);
  const zoomDepth = value?.zoomDepth ?? 0;
  const boxes = useMemo(() => (value ? layOut(value.result.rows, value.zoomDepth) : []), [value]);
  const pointed = pointer && boxes.includes(pointer.box) ? pointer : null;
  const look = {
    isIcicle: params.has("icicle"),
    scroll,
    find: params.get("find") ?? "",
    zoomDepth,
    pointed: pointed?.box,
  };

  const boxAt = (event: MouseEvent) => {
    const { x, y } = pointWithin(event);
    const depth = Math.floor(((look.isIcicle ? y : size.height - y) + scroll) / BOX_HEIGHT);
    return boxes.find(
      (box) => box.depth === depth && x >= box.left * size.width && x < (box.left + box.width) * size.width,
    );
  };

  const pointAt = (box: Box, element: HTMLElement) => {
    const nextScroll = clamp(scroll, (box.depth + 1) * BOX_HEIGHT - size.height, box.depth * BOX_HEIGHT);
    element.scrollTop = look.isIcicle ? nextScroll : -nextScroll;
    const { left, top } = element.getBoundingClientRect();
    const y = top + topOf(box.depth, size.height, { ...look, scroll: nextScroll }) + BOX_HEIGHT / 2;
    setPointer({ box, at: { x: left + (box.left + box.width / 2) * size.width, y } });
  };

  const handleKey = (event: KeyboardEvent<HTMLElement>) => {
    const box = pointed?.box ?? boxes[zoomDepth];
    if (!box || event.altKey) return;
    const next = neighbour(boxes, box, event.key, look.isIcicle);
    if (next) pointAt(next, event.currentTarget);
    else if (event.key === " ") navigate({ zoom: pathOf(box) });
    else if (event.key === "Enter") onActivate?.(box.cells);
    else if (event.key === "m" && pointed) openMenu(pointed.at, menu?.(box.cells) ?? []);
    else return;
    event.preventDefault();
  };

  const withBox = (action: (box: Box, event: MouseEvent) => void) => (event: MouseEvent) => {
    const box = boxAt(event);
    event.preventDefault();
    if (box) action(box, event);
  };

  const levels = boxes.reduce((deepest, { depth }) => Math.max(deepest, depth), 0) + 1;
  const height = Math.max(size.height, levels * BOX_HEIGHT);
  // Empty pixels cost as much to put on the screen as others.
  const drawnSize = { width: size.width, height: Math.min(size.height, levels * BOX_HEIGHT) };
  const top = boxes[zoomDepth];
  return (
    <>
      <div
        ref={scroller}
        className={look.isIcicle ? "flame icicle" : "flame"}
        role="img"
        aria-label="Flame graph"
        aria-busy={isLoading}
        tabIndex={0}
        onScroll={(event) => setScroll(Math.abs(event.currentTarget.scrollTop))}
        onKeyDown={handleKey}
        onBlur={() => setPointer(null)}
      >
        <div className="flame-sheet" style={{ height }}>
          <div
            className="flame-window"
            style={{ height: size.height }}
            onPointerMove={(event) => {
              const box = boxAt(event);
              setPointer(box ? { box, at: pointOnScreen(event) } : null);
            }}
            onPointerLeave={() => setPointer(null)}
            onClick={withBox((box) => navigate({ zoom: pathOf(box) }))}
            onDoubleClick={withBox((box) => onActivate?.(box.cells))}
            onContextMenu={withBox((box, event) => openMenu(pointOnScreen(event), menu?.(box.cells) ?? []))}
          >
            {value && boxes.length <= 1 ? (
              <Empty title="No samples here" />
            ) : (
              <SizedCanvas
                size={drawnSize}
                draw={(pen) => drawFlame(pen, boxes, look)}
                shows={[boxes, ...Object.values(look)]}
              />
            )}
          </div>
        </div>
      </div>
      {look.find && top && (
        <div className="bar footer muted">
          “{look.find}” is in {formatPercent(100 * matchedShare(top, look.find))} of what is shown.
        </div>
      )}
      {pointed && value && (
        <Tooltip at={pointed.at}>
          <Details box={pointed.box} fields={value.result.fields} />
        </Tooltip>
      )}
    </>
  );
}
