import { figure } from "../../lib/text";
import { extremes, mapValues } from "../../lib/typed-arrays";
import type { FindingCode } from "../findings/finding";
import type { HealthLimits } from "./health-limits";
import type { SignalName } from "./signals";

export interface Rule {
  code: FindingCode;
  name: string;
  /** The first that is logged is judged. */
  signals: SignalName[];
  /** Another that it cannot do without. */
  alsoNeeds?: SignalName;
  /** The points of one launch that it takes to judge, if not a window's. */
  leastPoints?: number;
  judge: (values: Float64Array, context: Context) => Stretch | null;
}

interface Context {
  limits: HealthLimits;
  signal: SignalName;
  stepAt: (index: number) => number;
  /** Another signal at the same rows, with NaN where it is not logged. */
  beside: (signal: SignalName) => Float64Array;
}

/** Indexes into a launch's points. */
export interface Stretch {
  first: number;
  last: number;
  /** Completes "From step 20, …". */
  words: string;
}

export const RULES: Rule[] = [
  {
    code: "training-zero-variance",
    name: "zero-variance groups",
    signals: ["zero_variance", "reward_std_mean"],
    judge(values, { limits, signal }) {
      const isShare = signal === "zero_variance";
      const shares = isShare ? values : mapValues(values, (spread) => Number(spread < 1e-6));
      const what = isShare ? "groups have equal rewards" : "rows have a reward spread of 0";
      return sustained(
        shares,
        limits.window,
        (share) => share >= limits.zeroVariance,
        (share) =>
          `${percent(share)} of ${what}, against a limit of ${percent(limits.zeroVariance)}. They teach nothing`,
      );
    },
  },
  {
    code: "training-entropy-collapse",
    name: "entropy collapse",
    signals: ["entropy"],
    judge: (values, { limits }) => collapse(values, "entropy", limits.entropyShare, limits.window),
  },
  {
    code: "training-length-collapse",
    name: "length collapse",
    signals: ["length"],
    judge: (values, { limits }) => collapse(values, "completion length", limits.lengthShare, limits.window),
  },
  {
    code: "training-kl",
    name: "KL blow-up",
    signals: ["kl"],
    judge: (values, { limits }) =>
      sustained(
        values,
        limits.window,
        (kl) => kl >= limits.kl,
        (kl) => `KL to the reference averages ${figure(kl)}, against a limit of ${limits.kl}`,
      ),
  },
  {
    code: "training-truncation",
    name: "truncation",
    signals: ["completion_clipped_rate"],
    judge: (values, { limits }) =>
      sustained(
        values,
        limits.window,
        (share) => share >= limits.truncation,
        (share) =>
          `${percent(share)} of completions are cut off by the length limit, against a limit of ${percent(limits.truncation)}`,
      ),
  },
  {
    code: "training-zero-gradient",
    name: "zero gradient",
    signals: ["grad_norm"],
    judge: (values, { limits }) =>
      sustained(
        mapValues(values, (norm) => Number(norm === 0)),
        limits.window,
        (share) => share === 1,
        () => `the gradient norm stays at 0 for ${limits.window} rows or more, so nothing is learnt`,
      ),
  },
  {
    code: "training-format-only",
    name: "format reward without accuracy",
    signals: ["accuracy_reward_mean"],
    alsoNeeds: "format_reward_mean",
    judge(accuracy, { limits, beside }) {
      const formats = beside("format_reward_mean");
      const isHacked = (reward = NaN, correct = NaN): boolean =>
        reward > limits.formatReward && correct < limits.accuracyReward;
      const [format, accurate] = [
        trailingMeans(formats, limits.window),
        trailingMeans(accuracy, limits.window),
      ];
      const hacked = mapValues(format, (reward, at) => Number(isHacked(reward, accurate[at])));
      const [found, last] = [hacked.indexOf(1), hacked.lastIndexOf(1)];
      const words = `the format reward averages ${figure(format[found] ?? NaN)}, above ${limits.formatReward}, while the accuracy reward averages ${figure(accurate[found] ?? NaN)}, below ${limits.accuracyReward}`;
      if (found < 0) return null;
      const start = Math.max(0, found + 1 - Math.ceil(limits.window));
      const first = formats.findIndex(
        (reward, at) => at >= start && at <= found && isHacked(reward, accuracy[at]),
      );
      return { first: Math.max(start, first), last, words };
    },
  },
  {
    code: "training-eval-loss",
    name: "rising eval loss",
    signals: ["eval_loss"],
    leastPoints: 3,
    judge(values, { limits, stepAt }) {
      const least = values.reduce((best, value) => (value < best ? value : best), Infinity);
      const best = values.indexOf(least);
      const limit = least + Math.abs(least) * limits.evalLossRise;
      const first =
        Math.max(
          best,
          values.findLastIndex((value) => !(value > limit)),
        ) + 1;
      const words = `eval loss stays over ${percent(limits.evalLossRise)} above its best, ${figure(least)} at step ${stepAt(best)}, and ends at ${figure(values.at(-1) ?? NaN)}`;
      // Evaluations are few, so two in a row are their window.
      return values.length - first < 2 ? null : { first, last: values.length - 1, words };
    },
  },
];

/** It starts at the first bad value of the first bad window, so that the window's lag does not move the finding. */
function sustained(
  values: Float64Array,
  window: number,
  isBad: (value: number) => boolean,
  describe: (mean: number) => string,
): Stretch | null {
  // No mean can be bad unless the least or the greatest value is, and in a healthy run neither is.
  const { low, high } = extremes(values, 0, values.length);
  if (!isBad(values[low] ?? NaN) && !isBad(values[high] ?? NaN)) return null;
  const means = trailingMeans(values, window);
  let found = 0;
  while (found < means.length && !isBad(means[found] as number)) found++;
  if (found === means.length) return null;
  const last = means.findLastIndex(isBad);
  const start = Math.max(0, found + 1 - Math.ceil(window));
  const first = start + Math.max(0, values.subarray(start).findIndex(isBad));
  const bad = means.filter(isBad);
  return { first, last, words: describe(bad.reduce((total, mean) => total + mean, 0) / bad.length) };
}

function collapse(values: Float64Array, name: string, share: number, window: number): Stretch | null {
  const first = Math.max(0, values.findIndex(Number.isFinite));
  const start = Math.max(...values.subarray(first, first + 3).filter(Number.isFinite));
  const describe = (mean: number): string =>
    `${name} averages ${figure(mean)}, below ${percent(share)} of the ${figure(start)} that it started at`;
  return start > 0 ? sustained(values, window, (value) => value < share * start, describe) : null;
}

/** NaN until a window is full, and where it has no finite value. */
function trailingMeans(values: Float64Array, window: number): Float64Array {
  const size = Math.max(1, Math.ceil(window));
  const means = new Float64Array(values.length).fill(NaN);
  for (let end = size; end <= values.length; end++) {
    let total = 0;
    let count = 0;
    for (let at = end - size; at < end; at++) {
      const value = values[at] as number;
      if (!Number.isFinite(value)) continue;
      total += value;
      count++;
    }
    means[end - 1] = total / count;
  }
  return means;
}

function percent(share: number): string {
  return `${figure(share * 100)}%`;
}
