import { figure, plural } from "../../lib/text";
import { extremes, lowerBound, mapValues, nonFiniteIndexes } from "../../lib/typed-arrays";
import { type Finding, finding, type FindingCode, firstFew, placeAt } from "../findings/finding";
import { TENSORBOARD } from "./formats/tensorboard";
import type { HealthLimits } from "./health-limits";
import { plainName } from "./log/keys";
import { KIND, type Log } from "./log/log";
import { stepsOf } from "./log/steps";
import { type Points, pointsOf } from "./series";
import { SIGNALS } from "./signals";
import type { Trouble } from "./views";

/** Each rule judges each launch on its own, before repeated steps are merged, and reports where the trouble starts. */

export interface Health {
  troubles: Trouble[];
  /** The checks that could not be made, because the run does not log their metric, or not yet a window of it. */
  unchecked: string[];
}

/** Indexes into a launch's points. */
interface Stretch {
  first: number;
  last: number;
  /** Completes "From step 20, …". */
  words: string;
}

interface Rule {
  code: FindingCode;
  name: string;
  /** The first that is logged is judged. */
  signals: (keyof typeof SIGNALS)[];
  judge: (values: Float64Array, context: Context) => Stretch | null;
}

interface Context {
  limits: HealthLimits;
  signal: keyof typeof SIGNALS;
  stepAt: (index: number) => number;
  /** Another signal at the same rows, with NaN where it is not logged. */
  beside: (signal: keyof typeof SIGNALS) => Float64Array;
}

const RULES: Rule[] = [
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

export function healthOf(logs: Log[], limits: HealthLimits): Health {
  const logged = (signal: keyof typeof SIGNALS): boolean =>
    logs.some((log) => pointsOf(log, SIGNALS[signal].keys).rows.length > 0);
  const lacks = ({ signals, code }: Rule): boolean =>
    !signals.some(logged) || (code === "training-format-only" && !logged("format_reward_mean"));
  const isShort = ({ signals, code }: Rule): boolean => {
    const needed = code === "training-eval-loss" ? 3 : limits.window;
    return !logs.some((log) =>
      signals.some((signal) => {
        const { rows } = pointsOf(log, SIGNALS[signal].keys);
        return stepsOf(log).launches.some(
          ({ first, end }) => lowerBound(rows, end) - lowerBound(rows, first) >= needed,
        );
      }),
    );
  };
  return {
    troubles: logs.flatMap((log) => troublesIn(log, limits)),
    unchecked: RULES.flatMap((rule) =>
      lacks(rule) ? rule.name : isShort(rule) ? `${rule.name} (too few rows)` : [],
    ),
  };
}

function troublesIn(log: Log, limits: HealthLimits): Trouble[] {
  const { launches, ofRow, source } = stepsOf(log);
  const lines = log.lines.view();
  const points = new Map(
    RULES.flatMap(({ signals }) => signals).map((signal) => [signal, pointsOf(log, SIGNALS[signal].keys)]),
  );
  return launches.flatMap((launch, number) => {
    const within = ({ rows, values }: Points): Points => {
      const [start, end] = [launch.first, launch.end].map((row) => lowerBound(rows, row));
      return { rows: rows.subarray(start, end), values: values.subarray(start, end) };
    };
    const report = (
      code: FindingCode,
      metrics: string[],
      first: number,
      last: number,
      words: string,
    ): Trouble => {
      const [from = 0, to = 0] = [ofRow[first], ofRow[last]];
      const when = `From step ${from}${source === "estimated" ? " (estimated)" : ""}${launches.length > 1 ? ` of launch ${number + 1}` : ""}`;
      return { ...finding(code, placeAt(log.file, lines[first]), `${when}, ${words}.`), metrics, from, to };
    };
    const judged = RULES.flatMap(({ code, signals, judge }) => {
      const signal = signals.find(
        (candidate) => within(points.get(candidate) ?? pointsOf(log, [])).rows.length > 0,
      );
      if (!signal) return [];
      const { rows, values } = within(points.get(signal) ?? pointsOf(log, []));
      const beside = (other: keyof typeof SIGNALS): Float64Array => {
        const theirs = pointsOf(log, SIGNALS[other].keys);
        const aligned = new Float64Array(rows.length).fill(NaN);
        for (let at = 0, next = lowerBound(theirs.rows, rows[0] ?? 0); at < rows.length; at++) {
          while ((theirs.rows[next] ?? Infinity) < (rows[at] ?? 0)) next++;
          if (theirs.rows[next] === rows[at]) aligned[at] = theirs.values[next] ?? NaN;
        }
        return aligned;
      };
      const stretch = judge(values, { limits, signal, beside, stepAt: (at) => ofRow[rows[at] ?? 0] ?? NaN });
      return stretch
        ? [
            report(
              code,
              SIGNALS[signal].keys,
              rows[stretch.first] ?? 0,
              rows[stretch.last] ?? 0,
              stretch.words,
            ),
          ]
        : [];
    });
    const broken = nonFiniteIn(log, launch);
    return broken
      ? [
          report("training-non-finite", broken.names.map(plainName), broken.first, broken.last, broken.words),
          ...judged,
        ]
      : judged;
  });
}

function nonFiniteIn(
  log: Log,
  launch: { first: number; end: number },
): (Stretch & { names: string[] }) | null {
  const kinds = log.kinds.view();
  const found = { first: Infinity, last: 0, count: 0, names: new Set<string>() };
  for (const column of log.columns.values()) {
    if (column.role === 0) continue;
    const start = lowerBound(column.rows.view(), launch.first);
    const end = lowerBound(column.rows.view(), launch.end);
    const rows = column.rows.view().subarray(start, end);
    for (const at of nonFiniteIndexes(column.values.view().subarray(start, end))) {
      if (!((kinds[rows[at] ?? 0] ?? 0) & (KIND.training | KIND.validation))) continue;
      Object.assign(found, {
        first: Math.min(found.first, rows[at] ?? 0),
        last: Math.max(found.last, rows[at] ?? 0),
        count: found.count + 1,
      });
      found.names.add(column.name);
    }
  }
  const names = [...found.names];
  const listed = names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
  return found.count === 0
    ? null
    : {
        ...found,
        names,
        words: `${listed} ${names.length > 1 ? "are" : "is"} NaN or infinite, in ${plural(found.count, "value")}`,
      };
}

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

export function skippedFindings(log: Log): Finding[] {
  const message =
    log.format === TENSORBOARD
      ? "A record fails its checksum, and was skipped."
      : "This line looks like a row of metrics, but is cut short or garbled, and was skipped.";
  const lines = log.skippedLines.view();
  return firstFew(
    Array.from(lines.subarray(0, 30), (line) => finding("bad-line", placeAt(log.file, line), message)),
    lines.length,
  );
}
