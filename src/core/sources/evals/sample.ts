import type { Flag, Question, Rollout, Turn } from "../../rollouts/model";
import type { Report } from "../../rollouts/report";

/** One rollout on a benchmark task, without its text. Omitted properties are unknown. */
export interface EvalSample {
  /** Unique in the run, and stable when the run grows or moves. Defaults to the file's key and the line. */
  id?: string;
  /** The benchmark's own id for the task. See `task-names.ts` for how runs pair by it. */
  task: string;
  /** A hash of what the task asks, without the run's prompt template. It pairs tasks whose ids are only counters. */
  content?: string;
  /** A hash of all that the task asks, if `content` covers only its start. */
  wholeContent?: string;
  /** A hash of the images that the task shows, if the file has them. */
  images?: string;
  /** Differs between revisions of the task, such as its checksum. */
  version?: string | null;
  /** The text shown in lists, if the id is uninformative. */
  label?: string;
  /** Tasks of different benchmarks are different tasks. */
  benchmark?: string | null;
  /** Scores are averaged only within a section. Defaults to the benchmark. */
  section?: string | null;
  /** The rollout's name among those of its task. By default they are numbered. */
  repeat?: string;
  /** A hash of the model's output, for records that can change while it stays the same, as in a regrade. */
  fingerprint?: string;
  score: number | null;
  /** See `Row.scoreName`. */
  scoreName?: string;
  parts?: Record<string, number>;
  /** Why the harness (not the model) failed. Sets the flag `failed`. */
  failure?: string | null;
  /** The limit that the rollout hit, or false if none. Sets the flag `truncated`. */
  limit?: string | false;
  /** See `Row.isSummary`. */
  isSummary?: boolean;
  flags?: Flag[];
  /** The files with this rollout's text that could not be read, as sentences. `check` reports them. */
  unread?: string[];
  model?: string | null;
  replies?: number;
  tokens?: number | null;
  /** Text, numbers and booleans become fields. Fields are exported, so any that looks like an API key is dropped. */
  fields?: Record<string, unknown>;
  /** For the source's own use, as `own.NAME` in the table. */
  own?: Record<string, string | number | null>;
}

/** The rest of an attempt, which is read only when it is shown, searched or exported. */
export interface EvalTranscript extends Pick<Rollout, "tools"> {
  turns: Turn[];
  /** Why there are no turns, if there are none. */
  absence?: string;
  /** What graders said, with their answers under `ROLLOUT_ID`. `judge:` searches their reasons. */
  checklist?: Question[];
  details?: Report[];
  /** Other agents that took part, such as sub-agents. They have no score, and are never exported. */
  others?: { id: string; label: string; turns: Turn[]; details?: Report[] }[];
}

export const ROLLOUT_ID = "policy";
