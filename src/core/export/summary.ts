import { formatBytes, grouped, plural } from "../../lib/text";
import type { Gap } from "../rollouts/overview";
import type { Snapshot } from "./options";

/** The summary of an export. Pure, so that the editor and the command line use the same text. */

export const REASONS = {
  validation: "validation rollouts, since training on them would contaminate the validation set",
  references: "reference rollouts, which have no reasoning",
  judges: "rollouts of judges and sub-agents, or the rejected sides of preference pairs",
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
  "inexact-numbers":
    "rows with a number in a tool call that the datasets library would change, such as 0.3 to 0.30000000000000004",
  "low-score": "rollouts below the minimum score",
  "no-agent": "rollouts in which no agent ran",
  "no-text": "rollouts whose text is missing: the run has only their scores",
  "no-prompt": "rollouts whose prompt is missing, such as a reference without generated-samples.jsonl",
  "no-reply": "rollouts in which the model wrote nothing, as when it only scored choices",
  "bad-arguments": "rows with a tool call whose arguments are not a JSON object",
  images: "rows with images, which an export cannot include",
  "other-content": "rows with audio or other content that is not text",
  "rejected-compaction": "rows whose reply is a summary that the harness rejected",
  mixed: "rows whose reply may have the environment's output inside it",
  "scored-together": "rows whose reply shares one score with other replies, as in a majority vote",
  "empty-reply": "rows whose reply is empty",
  "no-partner": "rollouts with no partner that scored lower by the minimum gap",
  "no-fork": "rollouts whose lower-scored partners gave the same replies, or had a different history",
} as const;
export type Reason = keyof typeof REASONS;
export type Tally = Partial<Record<Reason, number>>;

export interface ExportSummary {
  rows: number;
  heldOutRows: number;
  tasks: number;
  /** The size of both files. A table with no file name yet is measured as CSV. */
  bytes: number;
  filter: string | null;
  /** In characters. Null for a table. */
  lengths: { median: number; p95: number; longest: number; overDefault: number } | null;
  /** Counts rows or rollouts, depending on the reason. */
  leftOut: Tally;
  /**
   * Counts each rollout exactly once: exported, not matched by the filter, or left out for the first reason that
   * applied.
   */
  rollouts: { exported: number; unmatched: number; leftOut: Tally };
  /** The secrets that were replaced, by kind. */
  redacted: Record<string, number>;
  hasReasoning: boolean;
  gaps: Gap[];
  /** Empty after a dry run. */
  files: string[];
  notes: string[];
  snapshot: Snapshot;
}

/** TRL truncates rows at 1,024 tokens by default. A token is about four characters. */
export const DEFAULT_MAX_CHARACTERS = 4096;

export const REASONING_NOTE =
  "The rows have reasoning_content. The chat templates of Qwen3, Qwen3.6, GLM-4-MoE and Nemotron 3 render it; those of gpt-oss, DeepSeek-V3, Qwen2.5 and Llama 3.1 drop it silently.";

/** The first line has the counts. Gaps are not included, since the command line sends them to stderr. */
export function describeExport(summary: ExportSummary): string[] {
  const { rows, heldOutRows, tasks, bytes, filter, lengths, rollouts, redacted } = summary;
  const total = (counts: Partial<Record<string, number>>): number =>
    Object.values(counts).reduce((sum: number, count) => sum + (count ?? 0), 0);
  const matched = rollouts.exported + total(rollouts.leftOut);
  const kinds = Object.entries(redacted).map(([kind, count]) => `${grouped(count)} ${kind}`);
  return [
    `${plural(rows, "row")} of ${plural(tasks, "task")}, ${formatBytes(bytes)} in total${heldOutRows > 0 ? `. The hold-out has ${grouped(heldOutRows)} of the rows` : ""}.`,
    filter === null
      ? `No filter: the rows come from ${grouped(rollouts.exported)} of all ${plural(matched, "rollout")}.`
      : `Filter: ${filter}. The rows come from ${grouped(rollouts.exported)} of ${plural(matched + rollouts.unmatched, "rollout")}, and the filter leaves out ${grouped(rollouts.unmatched)}.`,
    ...Object.entries(summary.leftOut).map(
      ([reason, count]) => `Left out, ${grouped(count)}: ${REASONS[reason as Reason]}.`,
    ),
    kinds.length > 0 &&
      `Replaced ${plural(total(redacted), "secret")} with [REDACTED:…]: ${kinds.join(", ")}.`,
    lengths !== null &&
      `Characters per row: median ${grouped(lengths.median)}, 95th percentile ${grouped(lengths.p95)}, longest ${grouped(lengths.longest)}.`,
    lengths !== null &&
      lengths.overDefault > 0 &&
      `About ${plural(lengths.overDefault, "row")} would be truncated by TRL's default max_length of 1,024 tokens. Raise it.`,
    summary.hasReasoning && REASONING_NOTE,
    ...summary.notes,
  ].filter((line) => line !== false);
}
