import { figure } from "../../../lib/text";
import type { FindingCode } from "../../findings/finding";
import type { HealthLimits } from "../health-limits";
import type { SignalName } from "../signals";

/** "unknown" is a launch whose keys and loss fit more than one of the others. */
export type TrainingKind = "reinforcement" | "supervised" | "preference" | "unknown";

export interface Rule {
  code: FindingCode;
  name: string;
  appliesTo: TrainingKind[];
  /** Lets the rule apply to a launch of another kind. */
  alsoApplies?: (launch: JudgedLaunch) => boolean;
  /** Returns null if nothing is wrong. */
  judge: (launch: JudgedLaunch, limits: HealthLimits) => Verdict | NotJudged | null;
}

export interface JudgedLaunch {
  kind: TrainingKind;
  /** Whether it logs a key whose `plainName` matches. */
  hasKey: (pattern: RegExp) => boolean;
  /** Empty if the launch does not log the signal. */
  track: (signal: SignalName) => Track;
  /** One track per key, for a signal whose keys measure different things. */
  tracks: (signal: SignalName) => Track[];
  /** One track per key whose `plainName` matches. */
  tracksMatching: (pattern: RegExp) => Track[];
}

/** A signal's finite values in one launch, in step order. A repeated step keeps its last value. */
export interface Track {
  keys: string[];
  /** The first key, as it is logged. */
  name: string;
  rows: Uint32Array;
  steps: Float64Array;
  values: Float64Array;
  /** The track is empty because every value is NaN or infinite. */
  isNeverFinite?: boolean;
}

/** A range of indexes into a track. `end` is exclusive. */
export interface Stretch {
  first: number;
  end: number;
}

export interface Verdict {
  track: Track;
  /** At least one, in order. `words` describes the first. */
  stretches: Stretch[];
  /** Completes "From step 20 to 60, …". */
  words: string;
  /** Whether the signal is healthy again after the last stretch. */
  hasRecovered: boolean;
}

/** `because` is null where the metric is not logged. */
export interface NotJudged {
  because: string | null;
}

export const NO_METRIC: NotJudged = { because: null };
export const TOO_FEW_ROWS: NotJudged = { because: "too few rows" };
export const TOO_NOISY: NotJudged = {
  because: "the latest values are past the threshold, but too noisy to be sure",
};

export function lacksRows({ values, isNeverFinite }: Track, least: number): NotJudged | null {
  if (values.length === 0) return isNeverFinite ? { because: "no value is finite" } : NO_METRIC;
  return values.length < least ? TOO_FEW_ROWS : null;
}

/** Both tracks, restricted to the steps they have in common. */
export function alignByStep(one: Track, other: Track): [Track, Track] {
  const inOne: number[] = [];
  const inOther: number[] = [];
  for (let at = 0, next = 0; at < one.steps.length; at++) {
    const step = one.steps[at] as number;
    while (next < other.steps.length && (other.steps[next] as number) < step) next++;
    if (other.steps[next] !== step) continue;
    inOne.push(at);
    inOther.push(next);
  }
  const isWhole = inOne.length === one.steps.length && inOne.length === other.steps.length;
  return isWhole ? [one, other] : [trackAt(one, inOne), trackAt(other, inOther)];
}

export function trackAt({ keys, name, rows, steps, values }: Track, indexes: number[] | Uint32Array): Track {
  const picked = {
    keys,
    name,
    rows: new Uint32Array(indexes.length),
    steps: new Float64Array(indexes.length),
    values: new Float64Array(indexes.length),
  };
  for (let at = 0; at < indexes.length; at++) {
    const index = indexes[at] as number;
    picked.rows[at] = rows[index] as number;
    picked.steps[at] = steps[index] as number;
    picked.values[at] = values[index] as number;
  }
  return picked;
}

/** "steps 21 to 30", or "step 21" */
export function describeSteps({ steps }: Track, { first, end }: Stretch): string {
  return end - first > 1 ? `steps ${steps[first]} to ${steps[end - 1]}` : `step ${steps[first]}`;
}

export function percent(share: number): string {
  return `${figure(share * 100)}%`;
}
