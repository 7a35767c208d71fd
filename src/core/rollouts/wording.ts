import { formatAge, joinParts, plural } from "../../lib/text";
import type { Audit, Headline, MeanReward, Section, SectionRewards } from "./overview";
import type { RunCard } from "./card";

/** Shared formatting, so that the tree, the viewer and the command line agree. */

export function cardTitle({ name, environment, model }: RunCard): string {
  return joinParts([environment, model]) || name;
}

/** Terse, since the side bar truncates long rows. */
export function describeCard({ count, meanReward, noun, steps, time }: RunCard): string {
  return joinParts([
    meanReward !== null && `reward ${formatReward(meanReward)}`,
    steps && steps.count > 1 && plural(steps.count, "step"),
    count !== null && plural(count, noun),
    shortAge(time),
  ]);
}

export function shortAge(time: string | null): string {
  return formatAge(time).replace(" ago", "");
}

/** Rewards can have any scale, so very large and very small ones use exponent notation. */
export function formatReward(reward: number | null, decimals: number = 3): string {
  if (reward === null) return "–";
  const size = Math.abs(reward);
  if (size >= 1e6 || (size > 0 && size < 0.5 * 10 ** -decimals)) return reward.toExponential(1);
  return reward.toFixed(size >= 100 ? 0 : decimals);
}

/** "0.625 (95%: 0.500 to 0.750)" */
export function describeMean({ mean, interval }: MeanReward): string {
  return joinParts(
    [formatReward(mean), interval && `(95%: ${interval.map((end) => formatReward(end)).join(" to ")})`],
    " ",
  );
}

/** "resolved 0.348. SWE-bench divides by the whole data set." */
export function describeHeadline({ name, stated, recomputed, rule }: Headline): string {
  return joinParts([`${name} ${formatReward(stated ?? recomputed)}`, rule], ". ");
}

/** The cells of a column with the tool's figure for each section. Null if it has none. */
export function reportedColumn(sections: SectionRewards[]): string[] | null {
  if (!sections.some(({ reported }) => reported)) return null;
  return sections.map(({ reported }) => (reported ? describeHeadline(reported) : "–"));
}

/** "train · gsm8k" */
export function describeSection({ split, env }: Section): string {
  return joinParts([split, env === "" ? "no environment" : env]);
}

/** Explains how the confidence interval of a mean reward was computed. */
export function explainInterval({ interval, isUniform, rollouts, tasks }: MeanReward): string {
  const basis = `The mean is over ${plural(rollouts, "rollout")} on ${plural(tasks, "task")}.`;
  if (isUniform)
    return `${basis} Every task scored the same, so ${interval ? "the confidence interval is an exact bound on how much other tasks could differ" : "there is no confidence interval"}.`;
  if (!interval) return `${basis} A confidence interval needs at least two tasks.`;
  return `${basis} The confidence interval is a t interval, clustered by task${tasks < FEW_TASKS ? ", and is unreliable with so few" : ""}.`;
}

export function explainPooled({ rollouts }: MeanReward): string {
  return `The pooled mean is over all ${plural(rollouts, "rollout")}, regardless of benchmark and metric, so large benchmarks dominate it.`;
}

/** Ids are UUIDs, and their first group is what people say and type. */
export function shortId(id: string): string {
  return /^[0-9a-f]{8}[0-9a-f-]{8,}$/i.test(id) ? id.slice(0, 8) : id;
}

export const AUDIT_WORDS: Record<Audit["status"], string> = {
  matches: "matches",
  differs: "does not match",
  "unknown-rule": "unknown rule",
  incomplete: "incomplete",
};

// With fewer tasks, an interval is unreliable.
export const FEW_TASKS = 10;
