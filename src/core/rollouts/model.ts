import type { Place } from "../findings/finding";
import type { Report } from "./report";

/**
 * The model that every source is read into: a run contains tasks, a task attempts, an attempt rollouts, and a rollout
 * turns. Nothing here depends on a file format.
 */

/** The rollouts made together for one task (one per side, or one per agent), without their text. */
export interface AttemptSummary {
  /** Unique in its run, and the same each time that the same files are read. */
  id: string;
  /** The id in a scores-only copy of the run, if different. */
  formerId?: string;
  /** Attempts with the same task are repeats, and one cluster in any statistic. */
  task: string;
  /** Identifies the task across runs, and is unique within this one. To join runs, use `matchTasks`. */
  taskKey: string;
  /** Absent where `taskKey` is all that is known of the task. */
  identity?: TaskIdentity;
  /** Hashes of the messages before the first reply: the user's messages, and all others. */
  prompt?: { question: string; context: string };
  /** Content hashes, which let a mark find the attempt after a move or a regrade. Marks store the first. */
  fingerprints: string[];
  /** Equal for two attempts at one task that were scored by the same reward functions. */
  rubric?: string;
  /** A short task name, for lists. */
  label: string;
  /** Distinguishes the attempt from others at the same task, such as "#2". Empty if not needed. */
  repeat: string;
  /** Text fields to filter and slice by, such as `source` and `phase`. Multiple values are separated by newlines. */
  fields: Record<string, string>;
  /** Numeric fields, such as `step`. */
  numbers: Record<string, number>;
  /** Imported labels, by rollout id. `valuesOf` merges them with the fields and the numbers. */
  labels?: Record<string, FieldValues>;
  /** Flags on the whole attempt, such as why it has no score. */
  flags: Flag[];
  /** In the order of the run's sides, or one for each agent that ran. */
  rollouts: RolloutSummary[];
  /** The scores only rank the sides against each other, and are not absolute. */
  isRelative?: boolean;
  /** The user's marks, by rollout id. */
  marks?: Record<string, Mark>;
  /** The policies' reply count and all agents' token count, if the source records them. */
  size?: { replies: number | null; tokens: number | null };
  /** The locations of the rollout record and the score record. Null for one that does not exist. */
  places: { rollouts: Place | null; scores: Place | null };
}

export type FieldValues = Pick<AttemptSummary, "fields" | "numbers">;

/** Identifies a task across runs. All attempts at a task share one object. */
export interface TaskIdentity {
  /** A hash of the question and its answer. Hold-outs depend on it, so it must never change. */
  content: string;
  /** The same hash without any label that the run gave the task. Tasks can match only if their subjects do. */
  subject: string;
  /** Anything else that the run records about the task, such as `environment` and `info.secret_word`. */
  details: Record<string, string>;
}

export interface RolloutSummary {
  /** Unique in its attempt. With the ids of the run and the attempt, it names the rollout. */
  id: string;
  /** Who produced it: one of the run's sides, `reference`, or an agent's name. */
  side: string;
  /**
   * Only a policy's rollouts count towards a run's score. A `judge` is any other agent that is not trained.
   * A `sub-agent` has no row in the table, and search treats its text as part of the first rollout.
   */
  role: "policy" | "reference" | "sub-agent" | "judge";
  /** Null unless it counts towards the run's score. */
  score: number | null;
  /** A score that was recorded but does not count. */
  uncountedScore: number | null;
  flags: Flag[];
  /** The file has no stop reason, so the rollout may be truncated without being flagged. */
  isEndUnknown?: boolean;
  /** The number of replies. Absent if the text is unavailable. */
  replies?: number;
  /** Set if the source records the model and tokens per rollout. */
  model?: string | null;
  tokens?: number | null;
  /** Each unweighted reward component, and each metric. */
  parts?: Record<string, number>;
}

export interface Mark {
  /** Null for a note without a verdict. */
  verdict: "keep" | "drop" | null;
  note: string;
}

/** Flags on a rollout or an attempt. The table has them. */
export type RolloutFlagName =
  | "failed"
  | "truncated"
  | "unscored"
  | "corrupted"
  | "retried"
  | "errored"
  // eslint-disable-next-line rollscope/no-source-words -- Users type this name in queries.
  | "traceless"
  | "unbatched"
  | "looped"
  | "abandoned"
  | "halved"
  | "unpaired"
  | "judge-error";

export type TurnFlagName = "mixed" | "unclosed" | "rejected" | "repeat" | "retry" | "error" | "trained";
export type FlagName = RolloutFlagName | TurnFlagName | `exit ${string | number}`;

export interface Flag {
  /** One word that filters can use. */
  name: FlagName;
  detail: string;
}

export interface Attempt extends Omit<AttemptSummary, "rollouts"> {
  /** The rollouts of the summary, followed by any others, such as reference runs. */
  rollouts: Rollout[];
  checklist: Question[];
  /** Details of the whole attempt, for a source that has no checklist. */
  details?: Report[];
}

export interface Rollout extends RolloutSummary {
  label: string;
  /** A forest: see `branches`. */
  turns: Turn[];
  /** Why there are no turns, if there are none. */
  absence: string | null;
  /** The tools offered to the model. */
  tools?: { name: string; description: string | null; parameters: unknown }[];
  /** Rewards, tokens, timing and the like. */
  details?: Report[];
}

/** Who wrote a turn. Only `model` turns are the rollout's own work, whatever their role. */
export type Origin = "prefix" | "model" | "environment" | "harness";

export interface Turn {
  /** The index of the turn before it, or null for a root. Turns that share a parent are a fork. */
  parent: number | null;
  role: "system" | "user" | "assistant" | "tool";
  origin: Origin;
  text: string;
  /** The part of `text` to show, where the rest is only the environment's wrapping around it. */
  payload?: [start: number, end: number];
  reasoning: string | null;
  /** The 1-based reply number, as judges cite it. */
  reply: number | null;
  flags: Flag[];
  /** The speaker's name, for sources whose roles are reliable. Otherwise everything from the environment is "output". */
  speaker?: string;
  /** Image URLs. Only `data:` URLs are ever displayed. */
  images?: string[];
  /** The kind of content that the model saw here, where the text is only a placeholder. */
  lost?: "image" | "other";
  toolCalls?: ToolCall[];
  /** An XML tag whose content the harness runs as a command, as it does fenced code. */
  commandTag?: string;
  /** The shell command that the harness parsed from the text, if it records one. */
  action?: string;
  /** For a tool result: the index into `toolCalls` of the preceding assistant turn. */
  answers?: number;
  /** The turn's tokens and duration, formatted for display. */
  cost?: string;
}

export interface ToolCall {
  id: string | null;
  name: string;
  /** The arguments as the model wrote them, which may not be valid JSON. */
  arguments: string;
  /** The file's exact text, where it stores an object. Parsing turns 2.0 into 2, and rounds long integers. */
  exactArguments?: string;
}

export interface Question {
  id: string;
  text: string;
  /** The question's weight in the score, relative to the others, if known. */
  weight: number | null;
  tag: string | null;
  /** Extra context, such as an example of failing the question. */
  notes: string[];
  /** The answers by rollout id, one per judge. */
  answers: Record<string, Answer[]>;
}

export interface Answer {
  judge: string;
  /** From 0 to 1, or null where the judge gave none. */
  value: number | null;
  /** The answer in words: "yes", "no", or a grade. */
  label: string;
  reason: string;
}

/** Where a query term matched. `turn` is null for a judge's reason or a question. */
export interface Hit {
  rollout: string;
  turn: number | null;
  place: keyof AttemptSummary["places"];
  snippet: string;
  /** Where the match starts and ends in the snippet. */
  marked: [start: number, end: number];
  /** The offset of the match in the text. */
  offset: number;
}
