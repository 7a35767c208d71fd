import { countWhere, groupBy } from "../../lib/collections";
import type { OpenRun } from "../rollouts/open-run";
import { ENV, SPLIT, STEP } from "../rollouts/row";
import { policyRows } from "../rollouts/steps";
import { measuresOf, type Side } from "./paired-runs";
import type { Unscored } from "./views";

/** A null `env` means all environments. */
export function countUnscored(side: Side, env: string | null): Unscored {
  const { scored, unscored } = attemptsOf(side, env);
  return { count: unscored.length, total: unscored.length + scored.length };
}

/**
 * Counts the attempts that have no value for a metric because they failed or were never scored. A metric that only some
 * finished attempts record is not missing from the others, nor from an environment that does not record it. If
 * `isPaired`, an attempt with no task is missing too, since nothing pairs with it.
 */
export function countUnmeasured(
  { run, chosen }: Side,
  env: string | null,
  values: Float64Array,
  isPaired: boolean,
): Unscored {
  const { table } = run;
  const unscored = unscoredRows(run);
  const isUnscored = new Set(unscored.length < table.attemptStarts.length ? unscored : []);
  const hasFailed = table.numbers("hasAttemptFailed");
  const hasCrashed = (row: number): boolean => hasFailed[row] === 1 || isUnscored.has(row);
  const hasValue = (row: number): boolean =>
    !Number.isNaN(values[row]) && !(isPaired && isTaskless(run, row));
  const rows = [...groupBy(chosen.rows, (row) => table.word(ENV, row))]
    .filter(([name]) => env === null || [env, ""].includes(name))
    .flatMap(([, own]) => (own.some(hasValue) || own.every(hasCrashed) ? own : []));
  return { count: countWhere(rows, (row) => hasCrashed(row) && !hasValue(row)), total: rows.length };
}

/** Attempts that crashed before loading a task are all filed under one task with no subject. */
export function isTaskless({ table }: OpenRun, row: number): boolean {
  return table.word("role", row) === "" && table.taskOf(row).identity?.subject === "";
}

/**
 * `unscored` are the attempts that a side's mean leaves out for lack of a score. Those of a later validation step count
 * too, since an earlier checkpoint then stands in for the last one.
 */
export function attemptsOf(
  { run, chosen }: Side,
  env: string | null,
): { scored: Uint32Array; unscored: Uint32Array } {
  const { table } = run;
  const steps = table.numbers(STEP);
  const isInEnvironment = (row: number): boolean => env === null || [env, ""].includes(table.word(ENV, row));
  const scored = chosen.rows.filter(isInEnvironment);
  const from = scored.reduce((least, row) => Math.min(least, steps[row] as number), Infinity);
  const to = chosen.isOneStep ? from : Infinity;
  const isOfOtherStep = (row: number): boolean =>
    scored.length > 0 && ((steps[row] as number) < from || (steps[row] as number) > to);
  const unscored = unscoredRows(run).filter(
    (row) => !isOfOtherStep(row) && table.word(SPLIT, row) === (chosen.split ?? "") && isInEnvironment(row),
  );
  return { scored, unscored };
}

/** A score that the trainer recorded but did not use is not missing. */
function unscoredRows(run: OpenRun): Uint32Array {
  const { table } = run;
  return table.once("unscored attempts", () => {
    const scores = measuresOf(run)[0].valuesOf(table);
    const uncounted = table.numbers("uncountedScore");
    const isPolicy = policyRows(table);
    return table.attemptStarts.filter(
      (row) => Number.isNaN(scores[row]) && (isPolicy[row] === 0 || Number.isNaN(uncounted[row])),
    );
  });
}
