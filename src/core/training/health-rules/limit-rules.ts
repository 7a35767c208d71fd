import { figure } from "../../../lib/text";
import { extremes, lowerBound, mapValues } from "../../../lib/typed-arrays";
import type { HealthLimits } from "../health-limits";
import type { SignalName } from "../signals";
import { beyond } from "./beyond";
import { badEnding, inconclusiveEnding, withEnding } from "./endings";
import {
  alignByStep,
  type JudgedLaunch,
  lacksRows,
  NO_METRIC,
  type NotJudged,
  percent,
  type Rule,
  type Stretch,
  TOO_FEW_ROWS,
  type Track,
  type Verdict,
} from "./rule";
import { endsHealthy, meanOver, stretchesBeyond } from "./stretches";

/** Reinforcement learning rules that compare a signal's mean with a threshold. */

const NO_SPREAD = 1e-6;
const DISTILLATION = /teacher_kl|reverse_kl|distill/i;
const EQUAL_GROUPS = "groups have equal rewards";
const WHOLE_STEPS_ONLY: NotJudged = {
  because: "the log does not count them: run rollscope check on the rollouts",
};

export const ZERO_VARIANCE: Rule = {
  code: "training-zero-variance",
  name: "zero-variance groups",
  appliesTo: ["reinforcement", "unknown"],
  judge(launch, limits) {
    if (launch.hasKey(DISTILLATION)) return { because: "a teacher also provides a training signal" };
    const source = zeroVarianceShares(launch);
    if (!source) return NO_METRIC;
    const outcome = equalGroupsBeyond(source.track, limits, source.what);
    // One varied group hides all the others from a figure for the whole step, so that can only show a problem.
    return outcome === null && source.what !== EQUAL_GROUPS ? WHOLE_STEPS_ONLY : outcome;
  },
};

/** `shares` are fractions of groups, unless `what` says otherwise. */
export function equalGroupsBeyond(
  shares: Track,
  { window, zeroVariance }: HealthLimits,
  what: string = EQUAL_GROUPS,
): Verdict | NotJudged | null {
  return beyond(
    shares,
    window,
    { from: zeroVariance },
    (share) =>
      `${percent(share)} of ${what} (threshold ${percent(zeroVariance)}). They give no learning signal`,
  );
}

/** With a teacher, a group with equal rewards still has something to learn from. */
export function hasTeacher(keys: string[]): boolean {
  return keys.some((key) => DISTILLATION.test(key));
}

interface ZeroVarianceShares {
  track: Track;
  /** Completes "60% of …". */
  what: string;
}

/** Uses the most direct signal that the launch logs. */
function zeroVarianceShares({ track }: JudgedLaunch): ZeroVarianceShares | null {
  const derived = (
    from: Track,
    what: string,
    shareOf: (value: number, at: number) => number,
  ): ZeroVarianceShares => ({
    track: { ...from, values: mapValues(from.values, shareOf) },
    what,
  });
  const logs = (signal: SignalName): boolean => track(signal).values.length > 0;
  const noAdvantage = "logged steps have an advantage of 0 for every rollout";
  if (logs("zero_variance")) return { track: track("zero_variance"), what: EQUAL_GROUPS };
  if (logs("varied_groups") && track("varied_groups").values.every((share) => share <= 1))
    return derived(track("varied_groups"), EQUAL_GROUPS, (share) => 1 - share);
  if (logs("reward_std_mean"))
    return derived(track("reward_std_mean"), "logged steps have a reward spread of 0", (spread) =>
      Number(spread < NO_SPREAD),
    );
  if (logs("advantage_max") && logs("advantage_min")) {
    const [highest, lowest] = alignByStep(track("advantage_max"), track("advantage_min"));
    const both = { ...highest, keys: [...highest.keys, ...lowest.keys] };
    return derived(both, noAdvantage, (high, at) =>
      Number(Math.max(high, -(lowest.values[at] as number)) < NO_SPREAD),
    );
  }
  if (logs("advantage_abs_mean"))
    return derived(track("advantage_abs_mean"), noAdvantage, (size) => Number(size < NO_SPREAD));
  return null;
}

export const KL: Rule = {
  code: "training-kl",
  name: "KL blow-up",
  appliesTo: ["reinforcement", "unknown"],
  judge({ track }, { window, kl: limit }) {
    const isSummed = track("kl").values.length === 0 && track("sequence_kl").values.length > 0;
    if (isSummed && track("length").values.length === 0)
      return { because: "KL is summed over tokens, and no completion length is logged" };
    const { values } = track(isSummed ? "sequence_kl" : "kl");
    // Some trainers log 0 if they have no reference model.
    if (values.length >= window && values.every((kl) => kl === 0))
      return { because: "KL is always 0, so it may not be measured" };
    return beyond(
      isSummed ? perToken(track("sequence_kl"), track("length")) : track("kl"),
      window,
      // KL estimates have huge isolated spikes, so each value is clamped at twice the threshold.
      { from: limit, cap: 2 * limit || Infinity },
      (kl) =>
        `KL to the reference averages ${figure(kl)}${isSummed ? " per token" : ""} (threshold ${limit})`,
    );
  },
};

function perToken(summed: Track, length: Track): Track {
  const [sums, lengths] = alignByStep(summed, length);
  return {
    ...sums,
    values: mapValues(sums.values, (sum, at) => sum / Math.max(1, lengths.values[at] as number)),
  };
}

export const TRUNCATION: Rule = {
  code: "training-truncation",
  name: "truncation",
  appliesTo: ["reinforcement", "unknown"],
  judge({ track }, { window, truncation }) {
    const shares = track("completion_clipped_rate");
    if ((shares.values[extremes(shares.values, 0, shares.values.length).high] ?? 0) > 1)
      return { because: `${shares.name} is not a fraction from 0 to 1` };
    return beyond(
      shares,
      window,
      { from: truncation },
      (share) =>
        `${percent(share)} of completions are truncated at the length limit (threshold ${percent(truncation)})`,
    );
  },
};

export const FORMAT_ONLY: Rule = {
  code: "training-format-only",
  name: "format reward without accuracy",
  appliesTo: ["reinforcement", "unknown"],
  judge({ track }, limits) {
    const { values } = track("accuracy_reward_mean");
    const lowest = values[extremes(values, 0, values.length).low] ?? 0;
    if (lowest < 0) return { because: "the accuracy reward can be negative" };
    const lack =
      lacksRows(track("accuracy_reward_mean"), limits.window) ??
      lacksRows(track("format_reward_mean"), limits.window);
    if (lack || lowest >= limits.accuracyReward) return lack;
    return formatOnly(track("accuracy_reward_mean"), track("format_reward_mean"), limits);
  },
};

function formatOnly(allAccuracy: Track, allFormat: Track, limits: HealthLimits): Verdict | NotJudged | null {
  const { window, accuracyReward, formatReward } = limits;
  const [accuracy, format] = alignByStep(allAccuracy, allFormat);
  if (accuracy.values.length < window) return TOO_FEW_ROWS;
  // Averages every value logged in those steps, including steps that the other reward lacks.
  const meanOf = ({ steps, values }: Track, { first, end }: Stretch): number =>
    meanOver(values, {
      first: lowerBound(steps, accuracy.steps[first] as number),
      end: lowerBound(steps, (accuracy.steps[end - 1] as number) + 1),
    });
  const inaccuracy = mapValues(accuracy.values, (reward) => accuracyReward - reward);
  const formatting = mapValues(format.values, (reward) => reward - formatReward);
  const isBad = (reward: number): boolean => reward < accuracyReward;
  const isFormatOnly = (stretch: Stretch): boolean =>
    isBad(meanOf(allAccuracy, stretch)) && meanOf(allFormat, stretch) > formatReward;
  const lasting = stretchesBeyond(inaccuracy, window)
    .flatMap((outer) =>
      stretchesBeyond(formatting.subarray(outer.first, outer.end), window).map(({ first, end }) => ({
        first: outer.first + first,
        end: outer.first + end,
      })),
    )
    .filter(isFormatOnly);
  const inaccurate = badEnding(accuracy.values, window, { isBad, isSevere: isBad });
  const lastRow = { first: accuracy.values.length - 1, end: accuracy.values.length };
  const ending = isFormatOnly(inaccurate && "first" in inaccurate ? inaccurate : lastRow) ? inaccurate : null;
  const stretches = withEnding(lasting, ending);
  const [first] = stretches;
  if (!first) return inconclusiveEnding(ending);
  return {
    track: { ...accuracy, keys: [...accuracy.keys, ...format.keys] },
    stretches,
    words: `the format reward averages ${figure(meanOf(allFormat, first))}, above ${formatReward}, while the accuracy reward averages ${figure(meanOf(allAccuracy, first))}, below ${accuracyReward}`,
    hasRecovered: endsHealthy(inaccuracy, stretches, window),
  };
}
