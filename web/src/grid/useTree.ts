// A tree whose rows are fetched as they are unfolded. The address says which are open and selected.
import { useRef, useState } from "react";

import type { Query } from "../api/client";
import type { Cells, Result } from "../api/result";
import { generation, type Loading, useAsync } from "../api/useAsync";
import { keyOf, runQueries, runQuery } from "../api/useQuery";
import { formatNumber } from "../format";
import { hash } from "../hash";
import { adjust, useParams } from "../state/url";
import type { GridRow } from "./model";

export interface TreeNode {
  key: string;
  cells: Cells;
  hasChildren: boolean;
}

export interface TreeSource {
  /** The query for what is directly below a path; the empty path gives the top rows. */
  query: (path: readonly string[], limit: number) => Query;
  children: (result: Result, path: readonly string[]) => TreeNode[];
  /** The paths that are open until the user says otherwise. */
  startsOpen?: (readonly string[])[];
}

interface TreeContent {
  rows: GridRow[];
  top: Result;
}

export interface Tree extends Loading<TreeContent> {
  selected: string[];
  select: (ids: string[]) => void;
  toggle: (row: GridRow) => void;
  /** Opens a row and its first child, and so on down while `goesOn` allows, and selects the last. */
  dive: (row: GridRow, goesOn?: (parent: Cells, child: Cells) => boolean) => Promise<void>;
}

const FIRST_CHILDREN = 200;
const MORE_FACTOR = 4;

export const firstQueryOf = (source: TreeSource) => source.query([], FIRST_CHILDREN);

/** Short enough that many fit in an address. */
function idOf(path: readonly string[]): string {
  return path.reduce((seed, key) => hash(`${key}\n`, seed), hash("")).toString(36);
}

const prefixesOf = (path: readonly string[]) => path.map((_, index) => path.slice(0, index + 1));
const readIds = (text: string | null) => text?.split(".").filter(Boolean);

/** `prefix` begins the names of its parameters. */
export function useTree(source: TreeSource, prefix: string): Tree {
  const params = useParams();
  const open = readIds(params.get(`${prefix}open`)) ?? (source.startsOpen ?? []).map(idOf);
  const [limits, setLimits] = useState<Partial<Record<string, number>>>({});
  const sourceKey = `${generation.get()} ${keyOf(source.query([], 0))}`;
  // The shared cache may forget a branch that is still on show.
  const fetched = useRef({ sourceKey, results: new Map<string, Promise<Result>>() });
  if (fetched.current.sourceKey !== sourceKey) fetched.current = { sourceKey, results: new Map() };
  const { results } = fetched.current;
  const shown = useRef<GridRow[]>([]);

  const queryBelow = (path: readonly string[]) => source.query(path, limits[idOf(path)] ?? FIRST_CHILDREN);

  const hold = (query: Query, result: Promise<Result>, signal: AbortSignal) => {
    const key = keyOf(query);
    const forget = () => results.get(key) === result && results.delete(key);
    results.set(key, result);
    signal.addEventListener("abort", forget);
    void result.catch(forget).then(() => signal.removeEventListener("abort", forget));
    return result;
  };

  const fetchBelow = (path: readonly string[], signal: AbortSignal) => {
    const query = queryBelow(path);
    return results.get(keyOf(query)) ?? hold(query, runQuery(query, signal), signal);
  };

  const fetchTogether = (paths: readonly (readonly string[])[], signal: AbortSignal) => {
    const byKey = new Map(paths.map(queryBelow).map((query) => [keyOf(query), query]));
    const queries = [...byKey].filter(([key]) => !results.has(key)).map(([, query]) => query);
    runQueries(queries, signal).forEach((result, index) => void hold(queries[index] as Query, result, signal));
  };

  const rowsBelow = async (path: readonly string[], signal: AbortSignal): Promise<GridRow[]> => {
    const result = await fetchBelow(path, signal);
    const depth = path.length;
    const branches = source.children(result, path).map(async ({ key, cells, hasChildren }) => {
      const own = [...path, key];
      const id = idOf(own);
      const row: GridRow = { id, depth, cells, path: own, isOpen: hasChildren ? open.includes(id) : undefined };
      return row.isOpen ? [row, ...(await rowsBelow(own, signal))] : [row];
    });
    const rows = (await Promise.all(branches)).flat();
    if (!result.omitted) return rows;
    const cells = { name: `Show more of the other ${formatNumber(result.omitted)}…` };
    return [...rows, { id: `${idOf(path)}+`, depth, cells, path, isMore: true }];
  };

  const loading = useAsync(JSON.stringify([sourceKey, open, limits]), async (signal) => {
    // What is open now will most likely be open in the answer, so no level waits for the one above.
    const stillOpen = shown.current.filter((row) => row.isOpen && open.includes(row.id));
    fetchTogether([[], ...stillOpen.map((row) => row.path)], signal);
    return { top: await fetchBelow([], signal), rows: await rowsBelow([], signal) };
  });
  shown.current = loading.value?.rows ?? [];

  const setOpen = (ids: string[]) => adjust({ [`${prefix}open`]: [...new Set(ids)].join(".") });
  const select = (ids: string[]) => adjust({ [`${prefix}row`]: ids.join(".") || null });

  const dive: Tree["dive"] = async (row, goesOn = () => true) => {
    const { signal } = new AbortController();
    let { path, cells } = row;
    for (let hasChildren = row.isOpen !== undefined; hasChildren;) {
      const [child] = source.children(await fetchBelow(path, signal), path);
      if (!child || !goesOn(cells, child.cells)) break;
      path = [...path, child.key];
      ({ cells, hasChildren } = child);
    }
    setOpen([...open, ...prefixesOf(path).map(idOf)]);
    select([idOf(path)]);
  };

  const toggle = (row: GridRow) => {
    const parent = idOf(row.path);
    if (row.isMore) setLimits({ ...limits, [parent]: (limits[parent] ?? FIRST_CHILDREN) * MORE_FACTOR });
    else setOpen(row.isOpen ? open.filter((id) => id !== row.id) : [...open, row.id]);
  };

  return { ...loading, selected: readIds(params.get(`${prefix}row`)) ?? [], select, toggle, dive };
}
