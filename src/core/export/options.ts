import { grouped, plural } from "../../lib/text";

/** What an export is asked, and what it says of itself. Pure, so that the editor's form can use it. */

export const SHAPES = ["sft", "dpo", "table"] as const;
export type Shape = (typeof SHAPES)[number];

export const SUFFIXES: Record<Shape, string[]> = {
  sft: ["jsonl"],
  dpo: ["jsonl"],
  table: ["csv", "parquet", "arrow", "feather", "jsonl"],
};

/** What is left out unless it is asked for. */
export const INCLUDABLE = [
  "references",
  "judges",
  "looped",
  "truncated",
  "abandoned",
  "corrupted",
  "halved",
  "failed",
  "unscored",
  "dropped",
  "unclosed",
  "duplicates",
] as const;
export type Includable = (typeof INCLUDABLE)[number];

export const DEFAULT_GAP = 0.1;

export interface ExportChoices {
  as: Shape;
  filter?: string;
  minScore?: number;
  minGap?: number;
  /** Whole conversations with masks, in place of a row for each turn. */
  conversations?: boolean;
  include?: Includable[];
  /** The share of tasks that go to a second file. */
  holdout?: number;
  seed?: number;
}

export interface ExportOptions extends ExportChoices {
  /** Runs, or folders of them. */
  paths: string[];
  /** Without it, nothing is written. */
  out?: string;
  force?: boolean;
}

export const REASONS = {
  references: "reference rollouts, which have no reasoning",
  judges: "rollouts of judges and other agents that are not trained",
  looped: "looped rollouts",
  truncated: "truncated rollouts",
  abandoned: "abandoned rollouts",
  corrupted: "corrupted rollouts",
  halved: "rollouts whose score was halved",
  failed: "failed rollouts",
  unscored: "rollouts with no score",
  dropped: "rollouts marked drop",
  unclosed: "rows whose reply never closes its reasoning",
  duplicates: "rows that are exact duplicates",
  "low-score": "rollouts below the least score",
  "no-text": "rollouts whose text is not here: the run lacks its generated-samples.jsonl",
  "no-prompt": "references whose prompt is not here: it is in generated-samples.jsonl",
  "bad-arguments": "rows with a tool call whose arguments are no JSON object",
  images: "rows with images",
  "empty-reply": "rows whose reply is empty",
  "no-partner": "rollouts that no usable rollout of their task trails by the least gap",
  "no-fork": "pairs that never differ in a reply, or whose histories differ before it",
} as const;
export type Reason = keyof typeof REASONS;

export interface ExportSummary {
  rows: number;
  heldOutRows: number;
  tasks: number;
  /** In characters. Null for a table. */
  lengths: { median: number; p95: number; longest: number; overDefault: number } | null;
  leftOut: Partial<Record<Reason, number>>;
  /** None after a dry run. */
  files: string[];
  notes: string[];
}

/** TRL cuts rows at 1,024 tokens by default. A token is about four characters. */
export const DEFAULT_MAX_CHARACTERS = 4096;

export function describeExport({
  rows,
  heldOutRows,
  tasks,
  lengths,
  leftOut,
  notes,
}: ExportSummary): string[] {
  return [
    `${plural(rows, "row")} of ${plural(tasks, "task")}${heldOutRows > 0 ? `. The hold-out takes ${grouped(heldOutRows)} of the rows` : ""}.`,
    ...(lengths
      ? [
          `Characters in a row: median ${grouped(lengths.median)}, 95th percentile ${grouped(lengths.p95)}, longest ${grouped(lengths.longest)}.`,
        ]
      : []),
    ...(lengths?.overDefault
      ? [
          `About ${plural(lengths.overDefault, "row")} would be cut by TRL's default max_length of 1,024 tokens. Raise it.`,
        ]
      : []),
    ...Object.entries(leftOut).map(
      ([reason, count]) => `Left out, ${grouped(count)}: ${REASONS[reason as Reason]}.`,
    ),
    ...notes,
  ];
}

export function holdoutFile(file: string): string {
  return file.replace(/\.[^.]*$/, ".holdout$&");
}
