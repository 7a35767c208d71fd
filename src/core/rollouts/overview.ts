import type { Interval } from "../../lib/stats/bootstrap";
import type { Finding, Place } from "../findings/finding";
import type { RunCard } from "./card";
import type { Fact, Report } from "./report";
import type { Split } from "./log-hints";

/** The summary of a whole open run. Sources can extend it. */
export interface RunOverview {
  card: RunCard;
  /** The fraction of the large files read so far; null once indexing has finished. */
  indexing: number | null;
  /** The rows come from summaries, and the viewer will replace them once it has read the records. */
  isFromSummaries?: boolean;
  attemptCount: number;
  /** Null until the run is indexed, and for a source whose scores are not rewards. */
  rewards: Rewards | null;
  facts: Fact[];
  /** The full explanation of why the run has no scores. */
  rejection: Report | null;
  files: RunFile[];
  findings: Finding[];
  gaps: Gap[];
}

/** A part of a run that a result does not include. */
export interface Gap {
  message: string;
  /** The end of a file is missing, so a command that reads it fails. */
  isCutShort: boolean;
  /** There is no faulty file to report, as with an unfinished run. */
  hasNoFinding?: boolean;
  /** The run's own records show that it has fewer rollouts than were planned, or did not end. */
  isUnfinished?: boolean;
  /** The fraction of a file's records, or of a run's one-record files, that could not be read. */
  skippedShare?: number;
}

/** One policy's rewards on a set of tasks. */
export interface Rewards {
  /**
   * Empty unless the run has several sections. The means below then cover its training rollouts, or are null if those
   * span several environments.
   */
  sections: SectionRewards[];
  /** Includes failed rollouts with their recorded reward, which is usually 0. */
  all: MeanReward;
  withoutFailed: MeanReward;
  /** The mean over several sections, for a source whose users expect one. It is always labelled as pooled. */
  pooled?: MeanReward;
  attempts: number;
  failedAttempts: number;
  /** Null if the file has no stop reasons, or the rows come from summaries that omit them. */
  truncatedAttempts: number | null;
  /** The number of attempts in which no agent ran. */
  emptyAttempts: number;
  /** A bin with `from` equal to `to` contains only that value. */
  distribution: { from: number; to: number; count: number; failed: number }[];
  /** Empty unless every reward is 0 or 1. */
  passAtK: { k: number; value: number; tasks: number }[];
  /** The mean of each metric and of each unweighted reward component. */
  metrics: Record<string, number>;
  breakdown: Report[];
  /** Null where the run stores no averages. */
  audit: Audit | null;
  /** The metrics that the run's tool reports, the main one first. */
  headlines?: Headline[];
  /** The tool's figure for this run as a whole, never one for a part of it. */
  reported?: Headline;
}

export interface Headline {
  /** The tool's name for the metric, such as "accuracy". */
  name: string;
  /** Null where the tool stored none. */
  stated: number | null;
  /** The value by the tool's own rule. Null if that rule cannot be reproduced. */
  recomputed: number | null;
  /** A sentence on why the value is not the plain mean of the scores. Null if it is. */
  rule: string | null;
}

/** The rollouts of one split and one environment. Scores are never averaged across sections. */
export interface Section {
  /** Null unless this is a training run. */
  split: Split | null;
  /** Null unless the run has several. */
  env: string | null;
}

export interface SectionRewards
  extends Section, Pick<Rewards, "all" | "withoutFailed" | "metrics" | "reported"> {}

export interface MeanReward {
  mean: number | null;
  /** A t interval, clustered by task, unless `isUniform`. */
  interval: Interval | null;
  /** Every task has the same mean, so the interval is an exact bound, or null if the scores' range is unknown. */
  isUniform?: true;
  rollouts: number;
  tasks: number;
}

export interface Audit {
  status: "matches" | "differs" | "unknown-rule" | "incomplete";
  summary: string;
  checks: AuditCheck[];
}

export interface AuditCheck {
  label: string;
  stated: string;
  recomputed: string;
  /** Null if there is too little data to check. */
  matches: boolean | null;
}

export interface RunFile {
  name: string;
  /** Null for a file that the run is known to have, but that is missing locally. */
  place: Place | null;
  bytes: number | null;
  /** `reformatted`: only line ends, blank lines or a byte-order mark differ from what was published. */
  integrity: "verified" | "reformatted" | "changed" | "unchecked" | "pending" | "absent";
}
