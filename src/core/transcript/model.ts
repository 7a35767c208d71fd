import type { Flag, Mark, Origin, RolloutSummary, Turn } from "../rollouts/model";

/** One attempt as printed by `cat --json`. Optional keys are omitted when empty. */
export interface Transcript {
  address: string;
  /** The run's path. */
  run: string;
  source: string;
  attempt: string;
  task: string;
  label: string;
  fields: Record<string, string | number>;
  flags?: Flag[];
  /** All rollouts, including those whose turns are not listed. */
  rollouts: TranscriptRollout[];
  /** The turns of each listed rollout, concatenated. */
  turns: TranscriptTurn[];
  /** Questions on which two rollouts differ come first, then those that the first rollout fails. */
  questions?: TranscriptQuestion[];
  details?: Details;
  notes: string[];
}

export interface TranscriptRollout {
  id: string;
  side: string;
  role: RolloutSummary["role"];
  score: number | null;
  uncounted_score?: number;
  parts?: Record<string, number>;
  labels?: Record<string, string | number>;
  flags?: Flag[];
  mark?: Mark;
  model?: string;
  tokens?: number;
  turn_count: number;
  /** How many of the turns are the model's replies. The query field `turns` has this number. */
  reply_count?: number;
  /** The number of leading turns that are identical to the first listed rollout's, and so are not repeated. */
  shared_turns?: number;
  /** Why the rollout has no turns. */
  absence?: string;
  details?: Details;
}

export interface TranscriptTurn {
  rollout: string;
  /** Zero-based. */
  turn: number;
  /** Present only if the parent is not the previous turn. Null starts a new conversation. */
  parent?: number | null;
  role: Turn["role"];
  origin: Origin;
  speaker?: string;
  /** The turn's number among the model's replies, as judges cite it. */
  reply?: number;
  /** For a tool result, the tool's name. */
  result_of?: string;
  reasoning?: string;
  text: string;
  tool_calls?: { name: string; arguments: string }[];
  images?: number;
  flags?: Flag[];
}

export interface TranscriptQuestion {
  id: string;
  text: string;
  weight: number | null;
  answers: { rollout: string; judge: string; value: number | null; label: string; reason: string }[];
}

/** By title, and then by label. A table is a list of rows. */
export type Details = Record<string, Record<string, string | Record<string, string>[]>>;
