import { capitalized, grouped, joinParts } from "../../lib/text";
import type { Rewards, RunOverview } from "../rollouts/overview";
import type { Fact } from "../rollouts/report";
import { headlineSection } from "../rollouts/steps";
import {
  AUDIT_WORDS,
  describeHeadline,
  describeMean,
  explainInterval,
  explainPooled,
  formatReward,
} from "../rollouts/wording";

/** The facts at the top of `show` and its report. `log` describes how the run matches its training log. */
export function rewardFacts({ card, facts }: RunOverview, rewards: Rewards, log: string | null): Fact[] {
  const { all, withoutFailed, passAtK, audit, sections, pooled, reported } = rewards;
  const truncated =
    rewards.truncatedAttempts === null
      ? "truncation unknown"
      : `${grouped(rewards.truncatedAttempts)} truncated`;
  const counts = joinParts(
    [
      (card.recordsFailures || rewards.failedAttempts > 0) && `${grouped(rewards.failedAttempts)} failed`,
      truncated,
      card.recordsFailures && `${grouped(rewards.emptyAttempts)} traceless`,
    ],
    ", ",
  );
  return [
    {
      label: sections[headlineSection(sections)] ? "Training reward" : "Mean reward",
      value: all.mean === null ? "" : `${describeMean(all)}. ${explainInterval(all)}`,
    },
    { label: "Pooled mean", value: pooled ? `${describeMean(pooled)}. ${explainPooled(pooled)}` : "" },
    { label: "Reported", value: reported ? describeHeadline(reported) : "" },
    {
      label: "Without failed",
      value: withoutFailed.rollouts < all.rollouts ? describeMean(withoutFailed) : "",
    },
    { label: "pass@k", value: passAtK.map(({ k, value }) => `${k}: ${formatReward(value)}`).join(", ") },
    { label: `${capitalized(card.noun)}s`, value: `${grouped(rewards.attempts)}: ${counts}` },
    { label: "Audit", value: audit ? `${AUDIT_WORDS[audit.status]}. ${audit.summary}` : "" },
    { label: "Log", value: log ?? "" },
    ...facts,
  ].filter(({ value }) => value !== "");
}
