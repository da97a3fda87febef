// Turns a culprit command, as a finding gives it, into the page's view of the same thing.
import { parseTime } from "../format";
import { STACK_OPTIONS } from "../stacks/query";
import { graphOfRows, type Trace } from "../state/trace";
import type { Changes } from "../state/url";

const STACK_VIEWS = ["top", "tree", "callers", "callees", "caller-callee", "flame"];
const FLAGS = ["allocated", "asm", "rows", "tree", "flat", "when"];
const VIEW_OPTIONS = ["of", "focus", "sort", "asm", ...STACK_OPTIONS];
const TABLE_OPTIONS = ["by", "columns", "sort", "where", "search", "allocated"];

/** Undoes the quoting of culprit's own commands, which is '...' with \' between for a quote. */
function shellWords(command: string): string[] {
  const words = command.match(/(?:'[^']*'|\\.|[^\s'\\])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|\\(.)/g, "$1$2"));
}

function parse(command: string): { kind: string; words: string[]; options: URLSearchParams } {
  const [, kind = "", ...rest] = shellWords(command);
  const words: string[] = [];
  const options = new URLSearchParams();
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name, joined] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    if (name) options.append(name, joined ?? (FLAGS.includes(name) ? "true" : (rest.shift() ?? "")));
    else words.push(word);
  }
  return { kind, words, options };
}

function copied(options: URLSearchParams, names: string[], prefix = ""): Changes {
  return Object.fromEntries(names.map((name) => [prefix + name, options.getAll(name)]));
}

export function viewOfCommand(command: string, trace: Trace): Changes {
  const { kind, words, options } = parse(command);
  const scope = {
    process: options.get("process"),
    start: parseTime(options.get("start") ?? ""),
    end: parseTime(options.get("end") ?? ""),
  };
  const stacks = { ...scope, ...copied(options, VIEW_OPTIONS), tab: "stacks", hot: "true" };
  if (STACK_VIEWS.includes(kind)) return { ...stacks, view: kind };
  if (kind === "hotpath") return { ...stacks, view: options.has("focus") ? "callees" : "tree" };
  if (kind === "source") return { ...stacks, view: "callers", source: options.get("focus") };
  if (kind === "sql") return { tab: "sql", sql: words.at(-1) ?? null };

  const table = ["table", "timeline"].includes(kind) ? (words.at(-1) ?? "") : kind;
  const graph = trace.graphs.find(({ id }) => id === table) ?? graphOfRows(trace, table, options.getAll("where"));
  if (!graph) return { ...scope, tab: "timeline" };
  return { ...scope, ...copied(options, TABLE_OPTIONS, `${graph.id}:`), tab: "timeline", graph: graph.id };
}
