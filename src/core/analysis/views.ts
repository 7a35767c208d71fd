import type { Interval } from "../../lib/stats/bootstrap";
import type { Split } from "../rollouts/log-hints";
import type { FailedQuestion, Figure, Pooled, QuestionList } from "../rollouts/analysis-figures";

/** The results of analyses across rollouts, as plain data for the viewer and the command line. */

/** Weak spots in one pool of attempts. A pool never mixes environments, or training with validation. */
export interface WeakSpots {
  title: string;
  /** What each cell's `value` is. */
  figure: Figure;
  /** What the runs call an attempt. */
  noun: string;
  runs: number;
  split: Split | null;
  env: string | null;
  overall: Cell;
  /** `omitted` counts a field's rarest values, which get no cell. */
  slices: { by: string; cells: Cell[]; omitted: number }[];
  /** The requested fields that no attempt in the pool has. */
  unrecorded: string[];
  /** The number of cells with enough tasks inside and outside to test. This is the Bonferroni divisor. */
  tested: number;
  /** If no cell could be tested, a field whose cells could. */
  suggestedField: string | null;
  questions: QuestionList<FailedQuestion & { filter: string }>[];
}

/** For a view that lets the user choose a field to slice by. */
export interface WeakSpotsPage {
  tables: WeakSpots[];
  fields: string[];
  /** The chosen field, or null for the default slices, which are also used if the runs lack that field. */
  by: string | null;
}

export interface Cell {
  name: string;
  /** A query that finds the cell's rollouts. */
  filter: string;
  attempts: number;
  tasks: number;
  /** The means of `Scoring.others`. */
  others: Record<string, number>;
  value: number;
  /** The cell's contribution to the overall value. */
  contribution: number;
  interval: Interval | null;
  /** Set if the cell differs significantly from everything outside it. */
  standsOut: "lower" | "higher" | null;
}

/** If several environments have paired tasks, the top-level counts are totals, and `measures` and `tasks` are empty. */
export interface Comparison<Task = PairedTask> extends Pairing<Task> {
  names: string[];
  /** Which rollouts of each of the first two runs were used. */
  compared: [Compared, Compared];
  /** Empty unless several environments have paired tasks. */
  environments: Pairing<Task>[];
  /** Set if the runs are repeats of one experiment. */
  pooled: Pooled | null;
  /** Null unless a margin was given. */
  gate: GateResult | null;
  notes: string[];
  failures: FailedRollouts[];
}

/** The rollouts that a note on failures counts, as a run and a query. */
export interface FailedRollouts {
  note: string;
  path: string;
  filter: string;
}

export interface Compared {
  split: Split | null;
  steps: { first: number; last: number } | null;
}

export interface Pairing<Task = PairedTask> {
  /** Null unless a run has several environments. */
  env: string | null;
  pairedTasks: number;
  /** The number of scored tasks only in the first run, and only in the second. */
  unpaired: [number, number];
  /** The first measure is the headline. Empty if no tasks are paired. */
  measures: Measure[];
  /** Reward parts, metrics, length, turns and tool calls. Here a "win" only means a higher value. */
  metrics: Measure[];
  /** Sorted by the headline measure, with the first run's largest loss first. */
  tasks: Task[];
  /** The headline measure for each benchmark, worst first. Empty unless there are several benchmarks. */
  benchmarks: Measure[];
  /** Set if a field to compare by was given. */
  byField?: FieldBreakdown;
}

export interface FieldBreakdown {
  field: string;
  /** The Bonferroni divisor: the number of slices with enough tasks to test, across all environments. */
  tested: number;
  /** The headline measure for each value or range of the field, worst first. */
  slices: Measure[];
}

export interface Measure {
  name: string;
  pairedTasks: number;
  first: number;
  second: number;
  /** The mean over tasks of first minus second. */
  difference: number;
  interval: Interval | null;
  /** Significant: there are enough tasks, the interval excludes zero, and the sign-flip test agrees. */
  isSettled: boolean;
  wins: number;
  ties: number;
  losses: number;
  /** The number of tasks needed to detect a difference of this size with 80% power. Null if there is no difference. */
  tasksToSettle: number | null;
}

export interface PairedTask {
  first: number;
  second: number;
  /** The attempt to show from each run. For a regression, the first run's worst and the second run's best. */
  firstRow: number;
  secondRow: number;
}

export interface ShownTask extends Pick<PairedTask, "first" | "second"> {
  label: string;
  shown: { attempt: string; rollout: string }[];
}

export interface Ranking {
  /** The baseline's name. */
  baseline: string;
  /** The number of comparisons that each interval is corrected for. */
  comparisons: number;
  /** One for each environment. */
  standings: Standings[];
  notes: string[];
  failures: FailedRollouts[];
}

export interface Standings {
  /** Null unless a run has several environments. */
  env: string | null;
  /** The number of tasks scored in every run. All figures use only these tasks. */
  pairedTasks: number;
  unpairedTasks: number;
  /** Best first. */
  runs: RankedRun[];
}

export interface RankedRun {
  name: string;
  /** Includes the step, when steps are ranked. */
  path: string;
  runPath: string;
  /** The run's index in `RankedRuns.sides`. */
  side: number;
  compared: Compared;
  isBaseline: boolean;
  /** In each measure, the first is this run and the second is the baseline. */
  measure: Measure;
  metrics: Measure[];
  benchmarks: Measure[];
  /** Not significantly different from the run with the highest mean. */
  isTiedWithBest: boolean;
  /** The number of scored tasks, paired or not. */
  scoredTasks: number;
  /** Null for the baseline, or if no margin was given. */
  gate: GateResult | null;
}

export type GateOutcome = "pass" | "worse" | "too_noisy" | "too_few_tasks" | "past_limit";

export interface GateResult {
  /** The most severe outcome among the checks. */
  outcome: GateOutcome;
  checks: GateCheck[];
}

/** How many of a run's attempts have no score, or no value for a gated metric. */
export interface Unscored {
  count: number;
  total: number;
}

export type Shortfall =
  /** A file is truncated, so an unknown number of tasks is missing. */
  | { kind: "cut-short" }
  /** So many records of a file were skipped that the rest cannot stand for it. */
  | { kind: "unreadable"; message: string }
  | { kind: "unfinished"; message: string; isBaseline: boolean }
  | { kind: "unscored"; candidate: Unscored; baseline: Unscored | null };

/** One limit, in one environment. */
export interface GateCheck {
  /** A metric's name, or a description of a query's match rate. */
  name: string;
  kind: "max_drop" | "max_rise" | "min" | "max";
  limit: number;
  env: string | null;
  outcome: GateOutcome;
  /** The means over the paired tasks. */
  candidate: number | null;
  baseline: number | null;
  /** The 95% interval of the difference. */
  interval: Interval | null;
  /** The worst difference that cannot be ruled out. Null unless the limit is on a change. */
  worstCase: number | null;
  pairedTasks: number;
  baselineTasks: number;
  /** Why the rollouts cannot represent the run, however many tasks paired. The outcome is then `too_few_tasks`. */
  shortfall: Shortfall | null;
  /** Set only if the outcome is `too_noisy`. */
  tasksToSettle: number | null;
}
