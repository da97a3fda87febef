// All that the page shows is decided by the parameters after the # of its address, so Back undoes a step and
// a copied address opens the same view.
import { Store, useStore } from "./store";

/** New values by name. null removes a parameter; a list repeats it. */
export type Changes = Record<string, string | number | readonly string[] | null>;

const GESTURE_MS = 600;
const PAUSE_MS = 350;

const readAddress = () => new URLSearchParams(location.hash.slice(1));
const params = new Store(readAddress());
let lastGesture = -Infinity;
let lateWrite: number | undefined;

addEventListener("popstate", () => {
  cancelLateWrite();
  params.set(readAddress());
});
// The user may be on the way to the address bar.
addEventListener("blur", finishLateWrite);

export function useParams(): URLSearchParams {
  return useStore(params);
}

function withChanges(changes: Changes): URLSearchParams {
  const next = new URLSearchParams(params.get());
  for (const [name, value] of Object.entries(changes)) {
    next.delete(name);
    const values = typeof value === "object" ? (value ?? []) : [String(value)];
    for (const item of values) next.append(name, item);
  }
  next.sort();
  return next;
}

export function addressWith(changes: Changes): string {
  return `#${withChanges(changes).toString()}`;
}

function cancelLateWrite(): void {
  clearTimeout(lateWrite);
  lateWrite = undefined;
}

function finishLateWrite(): void {
  if (lateWrite === undefined) return;
  cancelLateWrite();
  history.replaceState(history.state, "", `#${params.get().toString()}`);
}

/**
 * Waits for a pause. A write costs the browser as much as drawing an answer does, and it refuses to make as many as
 * a held key or a drag would have it.
 */
function writeAddressLater(): void {
  cancelLateWrite();
  lateWrite = window.setTimeout(finishLateWrite, PAUSE_MS);
}

function apply(changes: Changes, isNewStep: boolean): void {
  const next = withChanges(changes);
  if (next.toString() === params.get().toString()) return;
  if (isNewStep) finishLateWrite();
  if (isNewStep) history.pushState("step", "", `#${next.toString()}`);
  params.set(next);
  if (!isNewStep) writeAddressLater();
}

/** A step that Back undoes. */
export function navigate(changes: Changes): void {
  apply(changes, true);
}

/** A change too small to be a step of its own, such as unfolding a row. */
export function adjust(changes: Changes): void {
  apply(changes, false);
}

/** One of a quick run of changes, such as turns of the wheel, which together are one step. */
export function navigateByGesture(changes: Changes): void {
  const now = performance.now();
  apply(changes, now - lastGesture > GESTURE_MS);
  lastGesture = now;
}

/** False where Back would leave the analyzer. */
export function canUndo(): boolean {
  return history.state === "step";
}

export function undo(): void {
  finishLateWrite();
  if (canUndo()) history.back();
}

/** Changes that remove every parameter. */
export function clearing(): Changes {
  return Object.fromEntries([...params.get().keys()].map((name) => [name, null]));
}
