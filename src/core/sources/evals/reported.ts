import { joinParts } from "../../../lib/text";
import type { Headline, Rewards } from "../../rollouts/overview";
import { formatReward } from "../../rollouts/wording";
import { type CheckedHeadline, isSameFigure } from "./headline";

/** Puts beside each mean the tool's main figure for the same rollouts. `environment` is the run's, if it has only one. */
export function withReported(
  rewards: Rewards,
  headlines: CheckedHeadline[],
  environment: string | null,
): Rewards {
  const mains = new Map<string | undefined, CheckedHeadline>();
  for (const own of headlines) if (!own.isOfPart && !mains.has(own.section)) mains.set(own.section, own);
  const ofRun = (rewards.sections.length === 0 && mains.get(environment ?? "")) || mains.get(undefined);
  return {
    ...rewards,
    reported: ofRun && explained(ofRun),
    sections: rewards.sections.map((section) => {
      const own = mains.get(section.env ?? "");
      return own ? { ...section, reported: { ...explained(own), name: own.shortName ?? own.name } } : section;
    }),
  };
}

/** The result's `rule` has every known reason for a difference from the mean. */
function explained({ name, stated, recomputed, rule, scope, missing }: CheckedHeadline): Headline {
  const doubt =
    stated !== null &&
    (missing
      ? `It may include other rollouts: ${missing}.`
      : recomputed !== null &&
        !isSameFigure(stated, recomputed) &&
        `The rollouts give ${formatReward(recomputed)}.`);
  return { name, stated, recomputed, rule: joinParts([scope, rule, doubt], " ") || null };
}
