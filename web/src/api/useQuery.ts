// Running queries, with the latest results kept so that Back and a change of tab need no server.
import { call, type Query, runningCalls, wordsOf } from "./client";
import { countCells, type PackedResult, type Result, unpack } from "./result";
import { generation, type Loading, useAsync } from "./useAsync";

const CACHED_CELLS = 400_000;
const LEAST_CELLS = 500; // what any result is counted as, so that small ones cannot pile up
const QUIET_CHECK_MS = 60;
const MOST_QUIET_CHECKS = 15; // so that one slow call does not hold the rest back

/** Least recently used first. */
const cache = new Map<string, { result: Result; size: number }>();
let backgroundQueue: Promise<unknown> = Promise.resolve();

const lasting = new Map<string, Promise<Result>>();

generation.subscribe(() => {
  cache.clear();
  lasting.clear();
});

export const keyOf = (query: Query) => JSON.stringify(wordsOf(query));

export const isCached = (query: Query) => cache.has(keyOf(query));

function remember(key: string, result: Result, size: number): void {
  cache.delete(key);
  cache.set(key, { result, size });
  let total = [...cache.values()].reduce((sum, entry) => sum + entry.size, 0);
  for (const [oldest, entry] of cache) {
    if (total <= CACHED_CELLS) break;
    cache.delete(oldest);
    total -= entry.size;
  }
}

export async function runQuery(query: Query, signal: AbortSignal): Promise<Result> {
  const key = keyOf(query);
  const cached = cache.get(key);
  if (cached) {
    remember(key, cached.result, cached.size);
    return cached.result;
  }
  const packed = await call<PackedResult>("query", wordsOf(query), signal);
  const result = unpack(packed);
  remember(key, result, Math.max(countCells(packed.rows), LEAST_CELLS));
  return result;
}

export function useQuery(query: Query | null): Loading<Result> {
  const key = query && keyOf(query);
  const loading = useAsync(key, (signal) => runQuery(query as Query, signal));
  // What is already known shows in the first render, not after an empty one.
  const cached = key !== null && loading.isLoading ? cache.get(key) : undefined;
  return cached ? { value: cached.result, failure: undefined, isLoading: false } : loading;
}

/** For slow work that will be wanted again: it runs once, and goes on when its screen is left. */
export function useLastingQuery(query: Query | null): Loading<Result> {
  const key = query && keyOf(query);
  return useAsync(key, () => {
    const result = lasting.get(key as string) ?? runQuery(query as Query, new AbortController().signal);
    lasting.set(key as string, result);
    return result;
  });
}

async function waitForQuiet(signal: AbortSignal): Promise<void> {
  for (let check = 0; check < MOST_QUIET_CHECKS && runningCalls.get().length > 0 && !signal.aborted; check++)
    await new Promise((resolve) => setTimeout(resolve, QUIET_CHECK_MS));
}

/** For what can wait. These run one at a time and after the others, which leaves those the CPUs and connections. */
export function useBackgroundQuery(query: Query): Loading<Result> {
  return useAsync(keyOf(query), (signal) => {
    if (isCached(query)) return runQuery(query, signal);
    const turn = backgroundQueue.then(() => waitForQuiet(signal)).then(() => runQuery(query, signal));
    backgroundQueue = turn.catch(() => undefined);
    return turn;
  });
}
