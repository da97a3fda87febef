// The time axis that every graph shares: the part of the trace that is shown, and the selection within it.
import type { Options } from "../api/client";
import { clamp } from "../format";
import { useTrace } from "./trace";
import { type Changes, navigate, navigateByGesture, useParams } from "./url";

/** In ms from the start of the trace. */
export interface Range {
  start: number;
  end: number;
}

const LEAST_LENGTH_MS = 0.002;
const NO_SELECTION: Changes = { start: null, end: null };

export const lengthOf = (range: Range) => range.end - range.start;

function readRange(params: URLSearchParams, startName: string, endName: string, whole: Range): Range | null {
  if (!params.has(startName) && !params.has(endName)) return null;
  const range = { start: Number(params.get(startName) ?? whole.start), end: Number(params.get(endName) ?? whole.end) };
  return range.start < range.end && Number.isFinite(lengthOf(range)) ? range : null;
}

/** Keeps the digits that matter to a range of this length, so that addresses and commands stay short. */
function rounded(range: Range): Range {
  const decimals = clamp(Math.ceil(4 - Math.log10(lengthOf(range))), 0, 6);
  return { start: Number(range.start.toFixed(decimals)), end: Number(range.end.toFixed(decimals)) };
}

export function rangeOptions(range: Range | null): Options {
  return range ? { start: String(range.start), end: String(range.end) } : {};
}

export function selectTime(range: Range | null): void {
  navigate(range && lengthOf(range) >= LEAST_LENGTH_MS / 2 ? { ...rounded(range) } : NO_SELECTION);
}

export class TimeAxis {
  readonly selection: Range | null;
  readonly zoom: Range | null;

  constructor(
    params: URLSearchParams,
    readonly whole: Range,
  ) {
    this.selection = readRange(params, "start", "end", whole);
    this.zoom = readRange(params, "from", "to", whole);
  }

  get shown(): Range {
    return this.zoom ?? this.whole;
  }

  /** What tables follow; null for the whole trace. */
  get active(): Range | null {
    return this.selection ?? this.zoom;
  }

  select(range: Range | null): void {
    selectTime(range);
  }

  zoomToSelection(): void {
    if (this.selection) navigate({ ...this.showing(this.selection), ...NO_SELECTION });
  }

  reset(): void {
    navigate({ from: null, to: null, ...NO_SELECTION });
  }

  /** A factor below 1 zooms in. `anchor` is the share of the width that stays in place. */
  scale(factor: number, anchor = 0.5): void {
    const length = Math.max(lengthOf(this.shown) * factor, LEAST_LENGTH_MS);
    const start = this.shown.start + (lengthOf(this.shown) - length) * anchor;
    navigateByGesture(this.showing({ start, end: start + length }));
  }

  /** Moves by a share of the width. */
  pan(share: number): void {
    const shift = lengthOf(this.shown) * share;
    navigateByGesture(this.showing({ start: this.shown.start + shift, end: this.shown.end + shift }));
  }

  private showing(range: Range): Changes {
    const length = lengthOf(range);
    if (length >= lengthOf(this.whole)) return { from: null, to: null };
    const start = clamp(range.start, this.whole.start, this.whole.end - length);
    const shown = rounded({ start, end: start + length });
    return { from: shown.start, to: shown.end };
  }
}

export function useTimeAxis(): TimeAxis {
  return new TimeAxis(useParams(), useTrace().whole);
}
