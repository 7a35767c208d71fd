import { useEffect, useRef, useState } from "preact/hooks";
import { describeError } from "../../src/lib/errors";

export interface Query<Value> {
  /** The latest answer, which stays until the next arrives, so that the page does not flicker. */
  value: Value | undefined;
  error: string | null;
  /** The answer is to an earlier question. */
  isStale: boolean;
  retry: () => void;
}

/** For work that goes on after an answer: the milliseconds until the question is put again, or null once it has ended. */
export type AskAgainIn<Value> = (value: Value) => number | null;

/** Often enough for a progress bar. */
export const PROGRESS_MS = 150;

interface Answer<Value> {
  key: string;
  value?: Value;
  error: string | null;
  /** The same question is to be put again. */
  isDue?: boolean;
}

const UNASKED = { key: "", error: null };

/**
 * Asks again whenever `key` changes. One question is under way at a time, and those that pile up behind it
 * fold into the last, so that holding a key down or dragging a scrollbar builds no queue.
 */
export function useQuery<Value>(
  key: unknown[],
  ask: () => Promise<Value>,
  askAgainIn?: AskAgainIn<Value>,
): Query<Value> {
  const wanted = JSON.stringify(key);
  const [answer, setAnswer] = useState<Answer<Value>>(UNASKED);
  const isAsking = useRef(false);
  useEffect(() => {
    if (isAsking.current || (answer.key === wanted && !answer.isDue)) return;
    isAsking.current = true;
    const settle = (value: Value | undefined, error: string | null): void => {
      isAsking.current = false;
      setAnswer({ key: wanted, value, error });
    };
    ask().then(
      (value) => settle(value, null),
      (error: unknown) => settle(undefined, describeError(error)),
    );
  });

  const { value, error, isDue } = answer;
  const isStale = answer.key !== wanted;
  const pauseMs = isStale || isDue || value === undefined ? null : (askAgainIn?.(value) ?? null);
  useEffect(() => {
    if (pauseMs === null) return undefined;
    const timer = setTimeout(() => setAnswer((last) => ({ ...last, isDue: true })), pauseMs);
    return () => clearTimeout(timer);
  }, [answer, pauseMs]);
  return { value, error: isStale ? null : error, isStale, retry: () => setAnswer(UNASKED) };
}
