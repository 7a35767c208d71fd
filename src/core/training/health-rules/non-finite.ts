import { countWhere } from "../../../lib/collections";
import { plural } from "../../../lib/text";
import { lowerBound, nonFiniteIndexes } from "../../../lib/typed-arrays";
import type { History } from "../history";
import type { Launch } from "../log/launches";
import { KIND } from "../log/log";
import { loggedKeys } from "../signal-keys";
import type { SignalName } from "../signals";
import { isFindingScale, MAX_OPENING_SKIPS } from "./loss-scale";
import type { Track } from "./rule";

/** Distinguishes a NaN or infinity that breaks training from the kind that healthy runs log too. */

export interface NonFinite {
  /** The keys' plain names. */
  keys: string[];
  firstRow: number;
  lastRow: number;
  /** The row from which all these keys are finite again. */
  recoveredAt: number | null;
  /** Completes "From step 20 to 60, …". */
  words: string;
  isFault: boolean;
}

/** One key's values in one launch. */
interface Logged {
  name: string;
  plain: string;
  rows: Uint32Array;
  values: Float64Array;
  /** The indexes of the non-finite values. */
  bad: number[];
}

const VITAL_SIGNALS: SignalName[] = ["loss_mean", "eval_loss", "reward_mean", "kl", "entropy", "grad_norm"];
// LitGPT repeats its latest validation loss in each row, as `val`.
const VITAL = /(^|[/_ ])(loss|nll|kl|entropy|advantages?|logits)($|[/_ ])|^val$/i;
const GRADIENT = /grad(ient)?[._ -]*norm/i;
const REWARD_FUNCTION = /^(eval_)?rewards\//;

// A live log may be between two values, and its last rows may be incomplete.
const MISSED_VALUES = 3;

const EXPLANATIONS = {
  fault: "",
  skipped: ", as when fp16 skips an update that overflows",
  abstained: ", as when a reward function scores nothing in a batch",
  undefined: ", as when a statistic is computed over no samples",
};

export function nonFiniteFinder(
  history: History,
  keysOf: (signal: SignalName) => string[],
  window: number,
): (launch: Launch, lossScale: Track) => NonFinite[] {
  const affected = loggedKeys(history).filter(
    ({ column }) => column.role !== 0 && nonFiniteIndexes(column.values.view()).length > 0,
  );
  if (affected.length === 0) return () => [];
  const vitalKeys = new Set(VITAL_SIGNALS.flatMap(keysOf));
  const causeOf = (logged: Logged, lossScale: Track): keyof typeof EXPLANATIONS => {
    const { plain } = logged;
    if (GRADIENT.test(plain) || keysOf("grad_norm").includes(plain)) {
      const lastStep = history.steps[logged.rows.at(-1) ?? 0] ?? 0;
      const isStarting = logged.bad.length === logged.rows.length && isFindingScale(lossScale, lastStep);
      return isStarting || areSkips(logged, history.steps, window) ? "skipped" : "fault";
    }
    // Without a loss or reward to check, there is no evidence that training was unaffected.
    if (vitalKeys.has(plain) || vitalKeys.size === 0) return "fault";
    if (REWARD_FUNCTION.test(plain)) return "abstained";
    return VITAL.test(plain) || staysNonFinite(logged, window) ? "fault" : "undefined";
  };
  return ({ first, end }, lossScale) => {
    const inLaunch = affected.flatMap(({ name, column }): Logged[] => {
      const from = lowerBound(column.rows.view(), first);
      const to = lowerBound(column.rows.view(), end);
      const rows = column.rows.view().subarray(from, to);
      const values = column.values.view().subarray(from, to);
      const bad = nonFiniteIndexes(values).filter(
        (at) => (history.kinds[rows[at] ?? 0] ?? 0) & (KIND.training | KIND.validation),
      );
      // A closing row repeats earlier values, and must not be mistaken for a recovery.
      const count = rows.findLastIndex((row) => history.kinds[row] !== KIND.closing) + 1;
      return bad.length > 0
        ? [{ name: column.name, plain: name, rows: rows.subarray(0, count), values, bad }]
        : [];
    });
    const causes = inLaunch.map((logged) => causeOf(logged, lossScale));
    return Object.entries(EXPLANATIONS).flatMap(([cause, explanation]) => {
      const keys = inLaunch.filter((_, at) => causes[at] === cause);
      return keys.length > 0 ? describe(keys, explanation, cause === "fault") : [];
    });
  };
}

/**
 * Says where the loss or the reward stops, if the training rows go on without it. Many writers of JSON and CSV store a
 * NaN as null or as an empty cell, which cannot be told from a value that was not logged.
 */
export function whereValuesStop(
  { kinds }: History,
  { end }: Launch,
  trackOf: (signal: SignalName) => Track,
): string | null {
  for (const signal of ["loss_mean", "reward_mean"] as const) {
    const { name, rows, steps } = trackOf(signal);
    if (rows.length < 2) continue;
    const last = rows.at(-1) as number;
    const usualGap = (last - (rows[0] as number)) / (rows.length - 1);
    const later = kinds.subarray(last + 1, end).filter((kind) => kind & KIND.training).length;
    if (later >= MISSED_VALUES * Math.max(1, usualGap))
      return `${name} has no value after step ${steps.at(-1)}, and some loggers write NaN as null or an empty cell`;
  }
  return null;
}

/** A loss scaler skips the first few updates while finding its scale, and occasionally one or two after that. */
function areSkips({ rows, values, bad }: Logged, steps: Float64Array, window: number): boolean {
  const opening = bad.findLastIndex((index, at) => index === at) + 1;
  const openingSteps = opening === 0 ? 0 : (steps[rows[opening - 1] ?? 0] ?? 0) - (steps[rows[0] ?? 0] ?? 0);
  const later = bad.slice(opening);
  const isRare = countWhere(later, (index) => index >= window) <= Math.max(3, rows.length / 10);
  const isBrief = later.every((index, at) => index < window || later[at + 2] !== index + 2);
  if (openingSteps >= MAX_OPENING_SKIPS || !isRare || !isBrief) return false;
  if (bad.at(-1) !== rows.length - 1) return true;
  // No finite norm has followed yet. An overflow gives infinity, while a broken model gives NaN.
  return (
    !Number.isNaN(values[rows.length - 1]) &&
    (later.length > 0 ? later.at(-2) !== rows.length - 2 : opening < window)
  );
}

/** Whether the key was once finite, but has not been for the last `window` rows. */
function staysNonFinite({ rows, bad }: Logged, window: number): boolean {
  return bad.length < rows.length && bad.at(-window) === rows.length - window;
}

function describe(keys: Logged[], explanation: string, isFault: boolean): NonFinite {
  const firstRowOf = ({ rows, bad }: Logged): number => rows[bad[0] ?? 0] ?? 0;
  const sorted = keys.toSorted((one, other) => firstRowOf(one) - firstRowOf(other));
  const highest = (rowOf: (logged: Logged) => number): number =>
    keys.reduce((most, key) => Math.max(most, rowOf(key)), 0);
  const recoveredAt = highest(({ rows, bad }) => rows[(bad.at(-1) ?? 0) + 1] ?? Infinity);
  const count = keys.reduce((total, { bad }) => total + bad.length, 0);
  const names = sorted
    .slice(0, 3)
    .map(({ name }) => name)
    .join(", ");
  const subject =
    keys.length > 3
      ? `${names} and ${keys.length - 3} more are`
      : `${names} ${keys.length > 1 ? "are" : "is"}`;
  return {
    keys: sorted.map(({ plain }) => plain),
    firstRow: firstRowOf(sorted[0] as Logged),
    lastRow: highest(({ rows, bad }) => rows[bad.at(-1) ?? 0] ?? 0),
    recoveredAt: Number.isFinite(recoveredAt) ? recoveredAt : null,
    words: `${subject} NaN or infinite, in ${plural(count, "value")}${explanation}`,
    isFault,
  };
}
