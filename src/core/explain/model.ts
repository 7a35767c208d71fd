import type { Interval } from "../../lib/stats/bootstrap";
import type { Place } from "../findings/finding";
import type { Split } from "../rollouts/log-hints";
import type { StepRange } from "../rollouts/card";

/** The result of `explain`, as plain data for the command line and the views. */

export interface Explanation {
  /** What is compared: steps of one run, two runs, two sides of one run, or a query's matches (after) and the rest. */
  kind: "steps" | "runs" | "sides" | "query";
  before: SideView;
  after: SideView;
  /** The number of shared tasks, if the figures use only those. Null for an unpaired comparison. */
  pairedTasks: number | null;
  excursion: Excursion | null;
  /** The result in a few sentences. */
  summary: string[];
  /** Null if either side has no scores. */
  score: Change | null;
  parts: PartChange[];
  /** A training run's validation score, or one for each benchmark. */
  validations: ValidationChange[];
  /** Ranked by effect size. */
  behaviours: Behaviour[];
  /** Phrases that became more or less common in the prompts. */
  taskChanges: { label: string; query: string; before: number; after: number }[];
  /** How many rollouts were read to find the behaviours and to measure them, out of the total. */
  read: { searched: number; measured: number; total: number };
  notes: string[];
}

export type { SectionChoice } from "../analysis/explain-request";

export interface SideView {
  name: string;
  /** The run's path. */
  path: string;
  steps: StepRange | null;
  split: Split | null;
  env: string | null;
  rollouts: number;
  tasks: number;
}

export interface Change {
  before: number;
  after: number;
  difference: number;
  /** The 95% interval of the difference. Null with too few tasks. */
  interval: Interval | null;
  /** False if the difference is within noise even though the interval may exclude 0. */
  isSettled?: boolean;
}

export interface ValidationChange extends Change {
  /** The validation steps within each side's range, or else the nearest one. */
  steps: Record<"before" | "after", StepRange>;
  /** The logged key, or the environment if there are several. */
  name: string | null;
  /** It comes from the training log, so it has no rollouts. */
  isLogged: boolean;
}

export interface PartChange extends Change {
  name: string;
  /** The part's weight in the score, if the score is a weighted sum of the parts. */
  weight: number | null;
  /**
   * The fraction of the score's change due to this part. Null without weights, or if that change is not significant.
   */
  share: number | null;
}

/** `before` and `after` are the fractions of rollouts that show the behaviour. */
export interface Behaviour extends Change {
  kind: "phrase" | "tool" | "length" | "other";
  label: string;
  /** A query that finds the rollouts with this behaviour. */
  query: string;
  /** Extra context, such as the mean length before and after. */
  detail: string | null;
  /** Other behaviours that mostly occur in the same rollouts. */
  alongside: string[];
  /** Set for a transient behaviour: one that rose and fell back, or the reverse, between the two sides. */
  peak: { steps: StepRange; share: number } | null;
  /** The step at which the rate began to change. */
  onset: number | null;
  /** The rate by step, with each point at the centre of its bin. Empty for a run without steps. */
  curve: { step: number; share: number }[];
  /** Null if too few groups have rollouts both with and without the behaviour. */
  advantage: Advantage | null;
  partAdvantages: (Advantage & { name: string })[];
  /** Set for a possible reward hack: increasing and rewarded, without better answers. The text gives the evidence. */
  warning: string | null;
  examples: Example[];
}

/** The mean reward with a behaviour minus the mean without, averaged over the groups that have both. */
export interface Advantage {
  value: number;
  interval: Interval;
  groups: number;
  /** Whether the Bonferroni-corrected interval is above 0. */
  isRewarded: boolean;
  isPenalised: boolean;
}

export interface Example {
  /** See `addressOf`. */
  address: string;
  path: string;
  attempt: string;
  rollout: string;
  place: Place | null;
  step: number | null;
  score: number | null;
  turn: number | null;
  /** `marked` is the text that shows the behaviour. It is empty if no single passage does, as for length. */
  excerpt: { lead: string; marked: string; tail: string };
  /** Null unless the behaviour is a length. For example, "5 characters, including leading whitespace". */
  length: string | null;
}

/** A dip or a peak of the score between the two sides, which comparing the sides cannot show. */
export interface Excursion {
  steps: StepRange;
  /** What to compare those steps with: as many of the steps just before them. */
  earlier: StepRange;
  /** The mean of the steps' mean scores before the range, inside it, and after it. */
  means: [before: number, inside: number, after: number];
}
