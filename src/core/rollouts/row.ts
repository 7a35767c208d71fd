import type { RolloutSummary } from "./model";

/**
 * One rollout's row in the table. Null, undefined, NaN and "" all mean "not recorded". The rows of one attempt are
 * adjacent, and each repeats the attempt-level values.
 */
export interface Row {
  /** The attempt's id. Defaults to the file's `key`, the line and `item`. */
  id?: string;
  formerId?: string;
  /** The attempt's 1-based position in a record that can contain several. */
  item?: number;
  /** The row belongs to the same attempt as the previous row. */
  follows?: boolean;
  /** The attempt's content hashes, one per line. Defaults to the record's checksum. */
  fingerprints?: string;
  /** The task's id in this run. */
  task?: string;
  /** Differs between revisions of a task. Revisions still pair, and a comparison warns about them. */
  taskVersion?: string;
  label?: string;
  /** By default, a task's attempts are numbered in order. */
  repeat?: string;
  /** Distinguishes groups in one step that have the same task. */
  groupKey?: string;
  /** See `AttemptSummary.prompt`. */
  question?: string;
  context?: string;
  rubric?: string;
  isRelative?: boolean;
  /** A JSON list of `Flag`s: see `flagsCell`. */
  attemptFlags?: string;
  hasAttemptFailed?: boolean;
  /** The total for all the attempt's agents. */
  tokens?: number | null;
  /** The line in the scores file, if that is a separate file. */
  scoreLine?: number | null;

  /** The rollout's id in its attempt. Absent in the one row of an attempt in which no agent ran. */
  rollout?: string;
  side?: string;
  role?: RolloutSummary["role"];
  score?: number | null;
  /** The metric used as the score. A leading `-` means that it is negated, so that higher is always better. */
  scoreName?: string;
  uncountedScore?: number | null;
  flags?: string;
  isEndUnknown?: boolean;
  /** The row comes from a summary, which lacks the replies and their stop reasons. See `rollouts/summaries.ts`. */
  isSummary?: true;
  replies?: number;
  model?: string | null;
  ownTokens?: number | null;
  parts?: Record<string, number>;

  /** Open fields, under their own names. `STEP`, `SPLIT` and the like mean the same in every source. */
  fields?: Record<string, Cell>;
  /** For the source's own use. Queries and exports never see these. */
  own?: Record<string, Cell | Record<string, number>>;
}

export type Cell = string | number | boolean | null | undefined;

type KeysOf<Value> = { [Key in keyof Row]-?: NonNullable<Row[Key]> extends Value ? Key : never }[keyof Row];
type OpenKey = `field.${string}` | `own.${string}`;

/** The names of columns. A boolean is stored as 1 or 0. */
export type NumberKey = KeysOf<number | boolean> | "line" | "offset" | "length" | "checksum" | OpenKey;
export type WordKey = KeysOf<string> | OpenKey;
export type SetKey = "parts" | `own.${string}`;

export const STEP = "field.step";
export const SPLIT = "field.split";
export const ENV = "field.env";
export const GROUP = "field.group";
export const ADVANTAGE = "field.advantage";

/** These names are reserved in queries, so a column with one of them gets a prefix. */
export const RESERVED_FIELDS = new Set(
  `score turns tokens characters side flag mark task run path step split env group advantage stop answer
  said reasoning reply command observation prompt judge question`.split(/\s+/),
);

export function flagsCell(flags: RolloutSummary["flags"]): string | undefined {
  return flags.length === 0 ? undefined : JSON.stringify(flags);
}

export function flagsIn(cell: string): RolloutSummary["flags"] {
  return cell === "" ? [] : (JSON.parse(cell) as RolloutSummary["flags"]);
}
