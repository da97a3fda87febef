// Calls to the server. A reply is lines of JSON: progress at short intervals, and then the answer.
// Dropping the connection cancels the work.
import { Store } from "../state/store";

/** A query's options, by their names on the command line. One that is empty, false or null is left out. */
export type Options = Record<string, string | number | boolean | readonly string[] | null | undefined>;

export interface Query {
  kind: string;
  trace?: number;
  baseline?: number;
  options?: Options;
}

export interface Refusal {
  error: string;
  option: string;
}

/** What the server said was wrong, and with which option, if it knows. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly option = "",
  ) {
    super(message);
  }
}

const PATIENCE_MS = 700;
const SILENCE_LIMIT_MS = 12_000;
const LOST_MESSAGE = "The server does not answer.";
export const CANCELLED_MESSAGE = "Cancelled.";

export const isServerLost = new Store(false);
/** What the server last said that it was doing. */
export const progress = new Store("");
export const runningCalls = new Set<AbortController>();
/** Those that have run long enough to be mentioned. */
export const slowCalls = new Store<readonly AbortController[]>([]);

let lastHeard = 0;

export function cancelCalls(): void {
  for (const call of runningCalls) call.abort(new Failure(CANCELLED_MESSAGE));
}

async function readAnswer(response: Response): Promise<unknown> {
  if (!response.ok || !response.body) throw new Failure(await response.text());
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let pending = "";
  let answer: { progress?: string } & Partial<Refusal> = { progress: "" };
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    lastHeard = performance.now();
    const lines = decoder.decode(piece.value, { stream: true }).split("\n");
    lines[0] = pending + (lines[0] ?? "");
    pending = lines.pop() ?? "";
    for (const line of lines) {
      answer = JSON.parse(line) as typeof answer;
      if (answer.progress !== undefined) progress.set(answer.progress);
    }
  }
  if (answer.progress !== undefined) throw new TypeError("the reply was cut short");
  if (answer.error !== undefined) throw new Failure(answer.error, answer.option);
  return answer;
}

export async function call<Answer>(name: string, body: object = {}, signal?: AbortSignal): Promise<Answer> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  const abort = () => controller.abort(signal?.reason);
  signal?.addEventListener("abort", abort);
  // A tunnel that has died gives no error, only silence.
  const started = performance.now();
  const watchdog = setInterval(() => {
    if (performance.now() - Math.max(started, lastHeard) > SILENCE_LIMIT_MS) controller.abort();
  }, SILENCE_LIMIT_MS / 8);
  runningCalls.add(controller);
  const patience = setTimeout(() => slowCalls.set([...slowCalls.get(), controller]), PATIENCE_MS);
  try {
    const request = { method: "POST", body: JSON.stringify(body), signal: controller.signal };
    const answer = await readAnswer(await fetch(`api/${name}`, request));
    isServerLost.set(false);
    return answer as Answer;
  } catch (error) {
    if (controller.signal.reason instanceof Failure) throw controller.signal.reason;
    if (error instanceof Failure || signal?.aborted) throw error;
    isServerLost.set(true);
    throw new Failure(LOST_MESSAGE);
  } finally {
    clearInterval(watchdog);
    signal?.removeEventListener("abort", abort);
    runningCalls.delete(controller);
    clearTimeout(patience);
    if (slowCalls.get().includes(controller)) slowCalls.set(slowCalls.get().filter((other) => other !== controller));
  }
}

/** A query as the server takes it. */
export function wordsOf(query: Query): object {
  const options: Record<string, string | readonly string[]> = {};
  for (const [name, value] of Object.entries(query.options ?? {})) {
    if (value === null || value === undefined || value === false || value === "") continue;
    if (typeof value !== "object") options[name] = String(value);
    else if (value.length) options[name] = value;
  }
  return { ...query, options };
}

export function withOptions(query: Query, options: Options): Query {
  return { ...query, options: { ...query.options, ...options } };
}

export function asFailure(error: unknown): Failure {
  return error instanceof Failure ? error : new Failure(String(error));
}
