import { grouped, joinParts, plural } from "../../lib/text";
import { STEP } from "../rollouts/row";
import type { Side } from "./paired-runs";
import { attemptsOf } from "./unscored";
import type { FailedRollouts } from "./views";
import { FIND_FAILURES } from "./wording";

/** Notes on infrastructure failures, which move a mean although the model has not changed. */

const NAMED_RUNS = 5;

type NamedSide = Side & { name: string };

export function describeFailures(sides: NamedSide[]): { notes: string[]; failures: FailedRollouts[] } {
  const failures = sides.flatMap((side) => describeSide(side) ?? []);
  const notes = failures.map(({ note }) => note);
  const more = notes.length - NAMED_RUNS;
  if (more > 1) notes.splice(NAMED_RUNS, more, `Rollouts failed in ${grouped(more)} other runs too.`);
  return { notes, failures };
}

function describeSide(side: NamedSide): FailedRollouts | null {
  const { table } = side.run;
  if (!table.hasNumbers("hasAttemptFailed")) return null;
  const hasFailed = table.numbers("hasAttemptFailed");
  const { scored, unscored } = attemptsOf(side, null);
  const failed = [scored, unscored].map((rows) => [...rows.filter((row) => hasFailed[row] === 1)]);
  const [counted = 0, leftOut = 0] = failed.map(({ length }) => length);
  if (counted + leftOut === 0) return null;
  const effect =
    leftOut === 0
      ? "Failures count in its mean"
      : counted === 0
        ? "Failures have no score, so its mean leaves them out"
        : `Its mean leaves out the ${grouped(leftOut)} with no score`;
  const total = plural(scored.length + unscored.length, "rollout");
  return {
    note: `In ${side.name}, ${grouped(counted + leftOut)} of ${total} failed with an error. ${effect}. To see why, ${FIND_FAILURES}.`,
    path: side.run.located.path,
    filter: filterOf(side, failed.flat()),
  };
}

/** Leaves out the failures of splits and steps that were not compared. */
function filterOf({ run, chosen: { split, hasEarlierSteps, isOneStep } }: Side, failed: number[]): string {
  const steps = hasEarlierSteps || isOneStep ? failed.map((row) => run.table.number(STEP, row)) : [];
  const known = [...new Set(steps.filter(Number.isFinite))];
  const range = known.length > 0 && `step>=${Math.min(...known)} step<=${Math.max(...known)}`;
  return joinParts(["flag:failed", split && `split:${split}`, range], " ");
}
