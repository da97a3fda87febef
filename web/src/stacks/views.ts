// The query behind each stack view.
import { type Query, withOptions } from "../api/client";
import { textOf } from "../api/result";
import { cachedResult } from "../api/useQuery";
import { firstQueryOf, type TreeSource } from "../grid/useTree";
import type { StackQuery } from "./query";

export const BY_NAME_ROWS = 500;
const LEAST_FLAME_PERCENT = 0.1;
/** The key of a tree's first row, which a query's path leaves out. */
const TOP = "";

export const byNameQuery = (stackQuery: StackQuery) => stackQuery("top", { limit: BY_NAME_ROWS });

export const wholeFlame = (query: Query) => withOptions(query, { "min-percent": LEAST_FLAME_PERCENT });

export function treeSource(stackQuery: StackQuery, kind: string, focus?: string): TreeSource {
  return {
    // The first row and its children come from one query.
    query: (path, limit) =>
      stackQuery(kind, { focus, path: path.slice(1), depth: 1, limit: Math.max(path.length, 1) + limit }),
    children: (result, path) =>
      result.rows
        .filter(({ depth }) => depth === path.length)
        .map(({ cells }) => ({
          key: path.length ? textOf(cells.name) : TOP,
          cells,
          hasChildren: cells.has_children === true,
        })),
    startsOpen: [[TOP]],
  };
}

/** What the other views would first ask for. Until a function is chosen, they are about the costliest. */
export function nextQueries(stackQuery: StackQuery, chosen: string | null): Query[] {
  const focus = chosen ?? textOf(cachedResult(byNameQuery(stackQuery))?.rows[0]?.cells.name);
  const focused = [
    firstQueryOf(treeSource(stackQuery, "callers", focus)),
    firstQueryOf(treeSource(stackQuery, "callees", focus)),
    stackQuery("caller-callee", { focus }),
  ];
  return [...(focus ? focused : []), firstQueryOf(treeSource(stackQuery, "tree")), wholeFlame(stackQuery("flame"))];
}
