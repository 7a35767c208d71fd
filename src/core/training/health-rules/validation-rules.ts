import { median } from "../../../lib/stats/basic";
import { figure } from "../../../lib/text";
import { extremes, lowerBound } from "../../../lib/typed-arrays";
import { TOO_EARLY } from "./endings";
import {
  describeSteps,
  lacksRows,
  NO_METRIC,
  type NotJudged,
  percent,
  type Rule,
  type Stretch,
  TOO_FEW_ROWS,
  TOO_NOISY,
  type Track,
  type Verdict,
} from "./rule";
import { meanOver, noiseOf } from "./stretches";
import { isCrossEntropy } from "./training-kind";

/** Rules for evaluations. Evaluations are rare, so these rules count evaluations instead of windows. */

/** A loss near 0 can change by a large fraction of itself without meaning anything. */
const MIN_EVAL_LOSS_RISE = 0.005;
/** As a fraction of the loss. Evaluation noise is never higher, so larger swings come from the model. */
const MAX_EVAL_NOISE = 0.1;
const MIN_EVALUATIONS = 4;
/** Accuracy on a few dozen tasks can drop nearly this much by chance, over a few consecutive evaluations. */
const MIN_STEADY_FALL = 0.25;
const MIN_REWARDS = 3;
/** With several evaluation datasets, Transformers logs `eval_NAME_loss` for each, and no overall loss. */
const DATASET_LOSS = /^eval_(?!(?:kl|entropy|aux|z|balancing)[/_]loss$).+[/_]loss$/i;
const NOISY_SCORE: NotJudged = { because: "validation has not risen, but is too noisy to be sure" };

export const EVAL_LOSS: Rule = {
  code: "training-eval-loss",
  name: "rising eval loss",
  appliesTo: ["supervised", "preference", "unknown"],
  alsoApplies: ({ track }) => isCrossEntropy(track("eval_loss")),
  judge(launch, { evalLossRise }) {
    const track = launch.track("eval_loss");
    if (!DATASET_LOSS.test(track.keys[0] ?? "")) return riseIn(track, "eval loss", evalLossRise);
    const outcomes = launch.tracksMatching(DATASET_LOSS).map((own) => riseIn(own, own.name, evalLossRise));
    const rise = outcomes.find((outcome) => outcome !== null && "words" in outcome);
    // Skip datasets that were evaluated only in another launch.
    const judged = outcomes.filter((outcome) => outcome !== NO_METRIC);
    return rise ?? (judged.length === 0 ? NO_METRIC : (judged.find((outcome) => outcome !== null) ?? null));
  },
};

function riseIn(track: Track, name: string, evalLossRise: number): Verdict | NotJudged | null {
  const lack = lacksRows(track, 3);
  if (lack) return lack;
  const { values, steps } = track;
  const best = extremes(values, 0, values.length).low;
  const least = values[best] as number;
  const limit = least + Math.max(Math.abs(least) * evalLossRise, MIN_EVAL_LOSS_RISE);
  const stretch = { first: values.findLastIndex((value) => value <= limit) + 1, end: values.length };
  if (stretch.first === stretch.end) return null;
  if (stretch.end - stretch.first < 2) return TOO_EARLY;
  // If each evaluation draws a few random batches, the best is a lucky draw, and all the others are above it.
  const latest = { first: Math.max(stretch.first, stretch.end - 3), end: stretch.end };
  const noise = evalNoise(values, best);
  if (meanOver(values, latest) - least < 5 * noise && !hasLeftLevel(values, stretch, evalLossRise, noise))
    return TOO_NOISY;
  const words = `${name} stays over ${percent(evalLossRise)} above its best, ${figure(least)} at step ${steps[best]}, and ends at ${figure(values.at(-1) as number)}`;
  return { track, stretches: [stretch], words, hasRecovered: false };
}

/** The smaller of two estimates, since a curve's shape can inflate either. Returns 0 if there are too few values. */
function evalNoise(values: Float64Array, best: number): number {
  if (values.length < 6) return 0;
  const size = Math.abs(values[best] as number);
  // A spike early in training says nothing of the noise near the best.
  const settled = values.subarray(0, best).findLastIndex((value) => value > 2 * size) + 1;
  const reversals = reversalsOf(values.subarray(settled), best - settled, 1);
  return Math.min(scatterOf(values), 1.3 * reversals, MAX_EVAL_NOISE * size);
}

/** Whether the latest losses are also that far above the best three in a row, which one lucky draw cannot explain. */
function hasLeftLevel(values: Float64Array, { first, end }: Stretch, share: number, noise: number): boolean {
  let level = Infinity;
  for (let at = 3; at <= first; at++) level = Math.min(level, meanOver(values, { first: at - 3, end: at }));
  const rise = meanOver(values, { first: Math.max(first, end - 3), end }) - level;
  return rise > Math.max(share * Math.abs(level), 4 * noise);
}

export const VALIDATION_GAP: Rule = {
  code: "training-validation-gap",
  name: "reward rising without validation",
  appliesTo: ["reinforcement", "unknown"],
  judge(launch, { rewardRise }) {
    const reward = launch.track("reward_mean");
    const logged = launch.tracks("eval_score").filter(({ values }) => values.length > 0);
    if (reward.values.length === 0 || logged.length === 0) return NO_METRIC;
    const scores = logged.filter(({ values }) => values.length >= MIN_EVALUATIONS);
    if (scores.length === 0 || reward.values.length < 2 * MIN_REWARDS) return TOO_FEW_ROWS;
    // One of several benchmarks often stays flat. Warn only if none of them follows the reward.
    const gaps = scores.map((score) => gapIn(score, reward, rewardRise));
    if (gaps.includes(null)) return null;
    const sure = gaps.filter((gap) => gap !== null && "words" in gap);
    if (sure.length < gaps.length) return NOISY_SCORE;
    return sure.reduce((latest, gap) => (startOf(gap) > startOf(latest) ? gap : latest));
  },
};

function startOf(gap: Verdict): number {
  return gap.track.steps[gap.stretches[0]?.first ?? 0] ?? 0;
}

/** Tries the stretch since the best score, then the one since the score first reached its present level. */
function gapIn(score: Track, reward: Track, rewardRise: number): Verdict | NotJudged | null {
  const { values, steps } = score;
  const end = values.length;
  const { low, high } = extremes(values, 0, end);
  const scale = Math.max(Math.abs(values[low] as number), Math.abs(values[high] as number)) || 1;
  const scatter = scatterOf(values);
  const present = meanOver(values, { first: end - Math.max(2, Math.floor(end / 4)), end });
  // An accuracy this high has no room left to rise.
  if (present >= 0.95 && scale <= 1) return null;
  const tolerance = Math.max(scatter, 0.01 * scale);
  for (const first of [high, values.findIndex((value) => value >= present - tolerance)]) {
    if (end - first < MIN_EVALUATIONS) continue;
    const third = Math.floor((end - first) / 3);
    const gain =
      meanOver(values, { first: end - third, end }) - meanOver(values, { first, end: first + third });
    const error = scatter * Math.sqrt(2 / third);
    const rise = riseOf(reward, steps[first] as number, steps[end - 1] as number);
    if (!rise || rise.share < rewardRise) continue;
    // A score that steadily loses a third counts as falling, whatever the shape of the curve.
    const steadyFall = Math.max(8 * reversalsOf(values, high, -1), scale / 3, MIN_STEADY_FALL);
    const falls = gain < -Math.min(Math.max(4 * error, 0.05 * scale), steadyFall);
    // The score must be steady enough to show that it has not risen by even a third as much as the reward.
    const stallError = Math.max(error, noiseOf(values.subarray(first)) * Math.sqrt(2 / third));
    const stalls = gain <= 0.01 * scale && gain + 3 * stallError < (rise.share / 3) * scale;
    if (!falls && !(stalls && (first !== high || (values[high] as number) - present <= tolerance))) continue;
    const meanIn = (stretch: Stretch): string =>
      `${figure(meanOver(reward.values, stretch))} over ${describeSteps(reward, stretch)}`;
    return {
      track: { ...score, keys: [...score.keys, ...reward.keys] },
      stretches: [{ first, end }],
      words: `${score.name} goes from ${figure(values[first] as number)} to ${figure(values[end - 1] as number)}, while the training reward rises from ${meanIn(rise.early)} to ${meanIn(rise.late)}`,
      hasRecovered: false,
    };
  }
  const third = Math.floor(end / 3);
  const gain = meanOver(values, { first: end - third, end }) - meanOver(values, { first: 0, end: third });
  const rise = riseOf(reward, steps[0] as number, steps[end - 1] as number);
  return rise && rise.share >= rewardRise && gain <= 0.01 * scale ? NOISY_SCORE : null;
}

/**
 * The rise from the first quarter of these steps to the last, as a fraction of the larger mean. Null if it may be
 * noise.
 */
function riseOf(
  { steps, values }: Track,
  from: number,
  to: number,
): { early: Stretch; late: Stretch; share: number } | null {
  const first = lowerBound(steps, from);
  const end = lowerBound(steps, to + 1);
  if (end - first < 2 * MIN_REWARDS) return null;
  const size = Math.max(MIN_REWARDS, Math.floor((end - first) / 4));
  const early = { first, end: first + size };
  const late = { first: end - size, end };
  const before = meanOver(values, early);
  const after = meanOver(values, late);
  if (after - before <= 4 * noiseOf(values.subarray(first, end)) * Math.sqrt(2 / size)) return null;
  return { early, late, share: (after - before) / Math.max(Math.abs(before), Math.abs(after)) };
}

/**
 * The standard deviation of the noise, from moves against a curve that improves until its best point and then worsens.
 * Bends and jumps between epochs add nothing. `worse` is the sign of a change for the worse.
 */
function reversalsOf(values: Float64Array, best: number, worse: 1 | -1): number {
  let total = 0;
  for (let at = 1; at < values.length; at++) {
    const worsening = worse * ((values[at] as number) - (values[at - 1] as number));
    total += Math.max(0, at <= best ? worsening : -worsening) ** 2;
  }
  return Math.sqrt(total / (values.length - 1));
}

/** The standard deviation of the noise, from the median second difference, which is robust to a trend or a few bends. */
function scatterOf(values: Float64Array): number {
  const bends = Array.from(values.subarray(2), (value, at) =>
    Math.abs(value - 2 * (values[at + 1] as number) + (values[at] as number)),
  );
  return (median(bends) ?? 0) / (0.6745 * Math.sqrt(6));
}
