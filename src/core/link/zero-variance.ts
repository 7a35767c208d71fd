import { getOrAdd } from "../../lib/collections";
import { type Finding, placeAt } from "../findings/finding";
import { isAdvantageDerived } from "../rollouts/groups";
import type { OpenRun } from "../rollouts/open-run";
import { ADVANTAGE, GROUP, SPLIT, STEP } from "../rollouts/row";
import { policyRows, stepMeans } from "../rollouts/steps";
import type { RolloutTable } from "../rollouts/table";
import { healthOf, troubleFrom } from "../training/health";
import type { HealthLimits } from "../training/health-limits";
import { equalGroupsBeyond, hasTeacher, ZERO_VARIANCE } from "../training/health-rules/limit-rules";
import type { Track } from "../training/health-rules/rule";
import { loggedKeys } from "../training/signal-keys";
import type { NamedSignals } from "../training/signals-named";
import { bestLogOf } from "./log-link";

/** The zero-variance check on a run's rollouts, for trainers that do not log the fraction of such groups. */

export interface GroupsCheck {
  findings: Finding[];
  /** The files of the run's log, if the rollouts answered the check. */
  answeredLogs: string[];
}

export interface GroupsOptions {
  limits: HealthLimits;
  signals?: NamedSignals;
  /** The logs whose own findings are reported too. */
  checkedLogs: Pick<Set<string>, "has">;
  /** Whether to find the log of a healthy run too, for `answeredLogs`. */
  needsLog?: boolean;
}

// Weighted sums can differ by rounding error.
const TOLERANCE = 1e-9;

export async function checkGroups(run: OpenRun, options: GroupsOptions): Promise<GroupsCheck> {
  const { located, table } = run;
  const { limits, signals, checkedLogs, needsLog } = options;
  const none = { findings: [], answeredLogs: [] };
  // Part of a group has equal scores more often than the whole.
  if (located.logHints?.isSample) return none;
  const outcome = equalGroupsBeyond(equalShares(table), limits);
  if (outcome ? "because" in outcome : !needsLog) return none;

  const link = await bestLogOf(located, stepMeans(table));
  const history = link && link.status !== "none" ? link.history : null;
  if (history && hasTeacher(loggedKeys(history).map(({ name }) => name))) return none;
  const answeredLogs = history?.logs.map(({ file }) => file) ?? [];
  if (!outcome || "because" in outcome) return { findings: [], answeredLogs };
  if (history && answeredLogs.some((file) => checkedLogs.has(file))) {
    const { checked, troubles } = healthOf(history, limits, signals);
    if ([...checked, ...troubles].some(({ code }) => code === ZERO_VARIANCE.code)) return none;
  }

  const rows = {
    steps: table.numbers(STEP),
    launches: [{ first: 0, end: table.size }],
    stepSource: "logged" as const,
    abandoned: null,
    placeOf: (row: number) =>
      placeAt(table.partOf(row).record?.file ?? located.path, table.number("line", row)),
  };
  const { code, severity, message, place, from, to } = troubleFrom(rows, ZERO_VARIANCE.code, 0, outcome);
  const opens = { path: located.path, attempt: null, filter: "", steps: { from, to } };
  return { findings: [{ code, severity, message, place, opens }], answeredLogs };
}

/** At each training step, the fraction of groups with equal scores, among those with at least two scored attempts. */
function equalShares(table: RolloutTable): Track {
  const steps = table.numbers(STEP);
  const scores = table.numbers("score");
  const splits = table.words(SPLIT);
  const validation = splits.values.indexOf("validation");
  const groups = table.words(GROUP);
  const isPolicy = policyRows(table);
  const follows = table.hasNumbers("follows") ? table.numbers("follows") : null;
  const advantages = isAdvantageDerived(table) ? null : table.numbers(ADVANTAGE);
  const firstRows = new Int32Array(groups.values.length).fill(-1);
  const sizes = new Uint32Array(groups.values.length);
  const isVaried = new Uint8Array(groups.values.length);
  for (let row = 0; row < table.size; row++) {
    const score = scores[row] as number;
    if (splits.codes[row] === validation || !isPolicy[row] || Number.isNaN(score)) continue;
    const group = groups.codes[row] as number;
    if (firstRows[group] === -1) firstRows[group] = row;
    if (follows?.[row] !== 1) (sizes[group] as number)++;
    const gap = Math.abs(score - (scores[firstRows[group] as number] as number));
    // A recorded advantage may include a penalty that the score lacks.
    if (gap > TOLERANCE || Math.abs(advantages?.[row] ?? 0) > 1e-3) isVaried[group] = 1;
  }
  const byStep = new Map<number, { row: number; groups: number; equal: number }>();
  for (const [group, row] of firstRows.entries()) {
    if ((sizes[group] as number) < 2 || Number.isNaN(steps[row])) continue;
    const tally = getOrAdd(byStep, steps[row] as number, () => ({ row, groups: 0, equal: 0 }));
    tally.groups++;
    tally.equal += 1 - (isVaried[group] as number);
  }
  const sorted = [...byStep].sort(([one], [other]) => one - other);
  return {
    keys: [],
    name: "",
    rows: Uint32Array.from(sorted, ([, { row }]) => row),
    steps: Float64Array.from(sorted, ([step]) => step),
    values: Float64Array.from(sorted, ([, tally]) => tally.equal / tally.groups),
  };
}
