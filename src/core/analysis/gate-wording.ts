import { grouped, joinParts, plural } from "../../lib/text";
import { formatReward } from "../rollouts/wording";
import type { GateCheck, GateOutcome } from "./views";
import { formatDifference, MIN_PAIRED_PERCENT, MIN_TASKS } from "./wording";

export const OUTCOME_WORDS: Record<GateOutcome, string> = {
  pass: "Pass",
  worse: "Worse",
  too_noisy: "Too noisy to tell",
  too_few_tasks: "Too few tasks",
  past_limit: "Past the limit",
};

const RULES: Record<GateCheck["kind"], string> = {
  max_drop: "drops by less than",
  max_rise: "rises by less than",
  min: "is at least",
  max: "is at most",
};

/** Such as "score drops by less than 0.02". */
export function describeRule({ name, kind, limit }: Pick<GateCheck, "name" | "kind" | "limit">): string {
  return `${name} ${RULES[kind]} ${limit}`;
}

export function describeCheck(check: GateCheck): string {
  const { outcome, env } = check;
  const where = env === null ? "" : ` in ${env || "the unnamed environment"}`;
  return `${OUTCOME_WORDS[outcome]}${where}: ${outcome === "too_few_tasks" ? describeShortfall(check) : describeFigures(check)}`;
}

function describeShortfall({ name, pairedTasks, baselineTasks, shortfall }: GateCheck): string {
  if (shortfall?.kind === "cut-short")
    return "a file of one of the runs is truncated or corrupt. Replace it with a complete copy.";
  if (shortfall?.kind === "unreadable")
    return `over ${100 - MIN_PAIRED_PERCENT}% of a file's rollouts are unreadable or missing, which could hide a loss. ${shortfall.message}`;
  if (shortfall?.kind === "unfinished")
    return `${shortfall.message} ${shortfall.isBaseline ? "The baseline defines the tasks to check, so finish it." : "Finish it, or give the gate a baseline."}`;
  if (shortfall) {
    const { candidate, baseline } = shortfall;
    const against = baseline
      ? `, against ${grouped(baseline.count)} of the baseline's ${grouped(baseline.total)}`
      : "";
    return `there is no ${name === "score" ? name : `value of ${name}`} for ${grouped(candidate.count)} of the candidate's ${plural(candidate.total, "rollout")}${against}. That could hide a loss, so run them again.`;
  }
  if (baselineTasks === 0) return `no task has a value for ${name} to check against.`;
  if (100 * pairedTasks < MIN_PAIRED_PERCENT * baselineTasks)
    return `only ${grouped(pairedTasks)} of the baseline's ${plural(baselineTasks, "task")} paired, but ${MIN_PAIRED_PERCENT}% are required. Run the candidate on the rest.`;
  return `${plural(pairedTasks, "task")} paired, but at least ${MIN_TASKS} are required.`;
}

function describeFigures(check: GateCheck): string {
  const { name, kind, limit, outcome, candidate, baseline, worstCase, pairedTasks, tasksToSettle } = check;
  const tasks = plural(pairedTasks, "task");
  if (kind === "min" || kind === "max")
    return `${name} is ${formatBeside(candidate ?? NaN, limit)} over ${tasks}, and must be ${kind === "min" ? "at least" : "at most"} ${limit}.`;
  const change = kind === "max_drop" ? "drop" : "rise";
  const difference = formatDifference((candidate ?? NaN) - (baseline ?? NaN));
  const worst = formatBeside(Math.abs(worstCase ?? NaN), limit);
  return joinParts(
    [
      `${name} went from ${formatReward(baseline)} to ${formatReward(candidate)} (${difference}) over ${tasks}${outcome === "worse" ? ", beyond noise" : ""}.`,
      outcome === "pass"
        ? `That rules out a ${change} of ${limit}.`
        : `The true ${change} may be as large as ${worst}, and must be under ${limit}.`,
      tasksToSettle !== null && `About ${plural(tasksToSettle, "task")} would settle it.`,
    ],
    " ",
  );
}

/** Formats a value with enough digits to distinguish it from the limit. */
function formatBeside(value: number, limit: number): string {
  const usual = formatReward(value);
  return value !== limit && Number(usual) === limit ? String(Number(value.toPrecision(8))) : usual;
}
