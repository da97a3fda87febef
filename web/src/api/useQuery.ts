// Running queries, with the latest results kept so that Back and a change of tab need no server.
import { useEffect, useRef } from "react";

import { call, Failure, type Query, type Refusal, runningCalls, wordsOf } from "./client";
import { countCells, type PackedResult, type Result, unpack } from "./result";
import { generation, type Loading, useAsync } from "./useAsync";

const CACHED_CELLS = 400_000;
const LEAST_CELLS = 500; // what any result is counted as, so that small ones cannot pile up
const QUERIES_PER_CALL = 32;
const PAUSE_MS = 400;
const QUIET_CHECK_MS = 60;
const MOST_QUIET_CHECKS = 15; // so that one slow call does not hold the rest back

/** Least recently used first. */
const cache = new Map<string, { result: Result; size: number }>();
let backgroundQueue: Promise<unknown> = Promise.resolve();

const lasting = new Map<string, Promise<Result>>();
/** The query that is running in case it is wanted next. */
let ahead: { key: string; result: Promise<Result>; controller: AbortController } | undefined;

generation.subscribe(() => {
  ahead?.controller.abort();
  ahead = undefined;
  cache.clear();
  lasting.clear();
});

export const keyOf = (query: Query) => JSON.stringify(wordsOf(query));

export const cachedResult = (query: Query) => cache.get(keyOf(query))?.result;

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

function keep(key: string, packed: PackedResult): Result {
  const result = unpack(packed);
  remember(key, result, Math.max(countCells(packed.rows), LEAST_CELLS));
  return result;
}

async function fetchResult(query: Query, signal: AbortSignal): Promise<Result> {
  return keep(keyOf(query), await call<PackedResult>("query", wordsOf(query), signal));
}

export async function runQuery(query: Query, signal: AbortSignal): Promise<Result> {
  const key = keyOf(query);
  const cached = cache.get(key);
  if (cached) {
    remember(key, cached.result, cached.size);
    return cached.result;
  }
  if (ahead?.key !== key || ahead.controller.signal.aborted) return fetchResult(query, signal);
  const { controller, result } = ahead;
  signal.addEventListener("abort", () => controller.abort(signal.reason));
  return result;
}

/** As `runQuery` for each, but in few calls, since a call costs the browser more than a small query does the server. */
export function runQueries(queries: readonly Query[], signal: AbortSignal): Promise<Result>[] {
  const wanted = queries.filter((query) => !cachedResult(query));
  const calls: Promise<{ answers: (PackedResult | Refusal)[] }>[] = [];
  for (let first = 0; wanted.length > 1 && first < wanted.length; first += QUERIES_PER_CALL)
    calls.push(call("queries", { queries: wanted.slice(first, first + QUERIES_PER_CALL).map(wordsOf) }, signal));
  return queries.map(async (query) => {
    const place = wanted.indexOf(query);
    const together = calls[Math.floor(place / QUERIES_PER_CALL)];
    const answer = together && (await together).answers[place % QUERIES_PER_CALL];
    if (!answer) return runQuery(query, signal);
    if ("error" in answer) throw new Failure(answer.error, answer.option);
    return keep(keyOf(query), answer);
  });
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
  for (let check = 0; check < MOST_QUIET_CHECKS && runningCalls.size > 0 && !signal.aborted; check++)
    await new Promise((resolve) => setTimeout(resolve, QUIET_CHECK_MS));
}

/** For what can wait. These run one at a time and after the others, which leaves those the CPUs and connections. */
export function useBackgroundQuery(query: Query): Loading<Result> {
  return useAsync(keyOf(query), (signal) => {
    if (cachedResult(query)) return runQuery(query, signal);
    const turn = backgroundQueue.then(() => waitForQuiet(signal)).then(() => runQuery(query, signal));
    backgroundQueue = turn.catch(() => undefined);
    return turn;
  });
}

async function runAhead(queries: readonly Query[], signal: AbortSignal): Promise<void> {
  for (const query of queries) {
    await ahead?.result.catch(() => undefined);
    while (runningCalls.size > 0 && !signal.aborted) await waitForQuiet(signal);
    if (signal.aborted) return;
    if (cachedResult(query)) continue;
    const controller = new AbortController();
    const own = { key: keyOf(query), result: fetchResult(query, controller.signal), controller };
    ahead = own;
    await own.result.finally(() => (ahead = ahead === own ? undefined : ahead));
  }
}

/**
 * Runs queries that may be wanted next, one at a time and while nothing else runs. When they change it waits for a
 * pause, since a run of zooms or key presses would leave each answer unread.
 */
export function useLookAhead(queries: readonly Query[]): void {
  const hasStarted = useRef(false);
  useEffect(() => {
    if (!queries.length) return;
    const controller = new AbortController();
    const start = () => void runAhead(queries, controller.signal).catch(() => undefined);
    const timer = setTimeout(start, hasStarted.current ? PAUSE_MS : 0);
    hasStarted.current = true;
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
    // eslint-disable-next-line react-hooks/exhaustive-deps -- their keys stand for them
  }, [queries.map(keyOf).join()]);
}
