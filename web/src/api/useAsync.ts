import { useEffect, useRef, useState } from "react";

import { Store, useStore } from "../state/store";
import { asFailure, type Failure } from "./client";

export interface Loading<T> {
  /** The last value that loaded, which stays on show until the next one has. */
  value: T | undefined;
  failure: Failure | undefined;
  isLoading: boolean;
}

/** Counts the times that everything was asked for again. */
export const generation = new Store(0);

export function retry(): void {
  generation.set(generation.get() + 1);
}

/** Calls `load` whenever `key` changes, and cancels the call before. A null key loads nothing. */
export function useAsync<T>(key: string | null, load: (signal: AbortSignal) => Promise<T>): Loading<T> {
  const attempt = useStore(generation);
  const wanted = key === null ? null : `${attempt} ${key}`;
  const [settled, setSettled] = useState<{ key?: string; value?: T; failure?: Failure }>({});
  const running = useRef<{ key: string | null; controller?: AbortController }>({ key: null });

  // Not in an effect, so that the server works while the page is rendered and laid out.
  if (running.current.key !== wanted) {
    running.current.controller?.abort();
    const controller = new AbortController();
    running.current = { key: wanted, controller };
    if (wanted !== null)
      load(controller.signal).then(
        (value) => {
          if (!controller.signal.aborted) setSettled({ key: wanted, value });
        },
        (error: unknown) => {
          if (!controller.signal.aborted)
            setSettled(({ value }) => ({ key: wanted, value, failure: asFailure(error) }));
        },
      );
  }
  useEffect(() => () => running.current.controller?.abort(), []);

  if (wanted === null) return { value: undefined, failure: undefined, isLoading: false };
  const isSettled = settled.key === wanted;
  return { value: settled.value, failure: isSettled ? settled.failure : undefined, isLoading: !isSettled };
}
