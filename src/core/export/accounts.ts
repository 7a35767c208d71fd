import { createHash } from "node:crypto";
import { quantile } from "../../lib/stats/basic";
import { DEFAULT_MAX_CHARACTERS, type ExportSummary, type Reason, type Tally } from "./summary";

/** The counts of one export. */
export class Accounts {
  hasReasoning = false;
  /** SFT rows from rollouts that scored 0 or less. */
  unrewardedRows = 0;
  /** SFT rows that KTO's column marks as undesirable, by the column's name. */
  readonly undesirableRows = new Map<string, number>();
  readonly rollouts: ExportSummary["rollouts"] = { exported: 0, unmatched: 0, leftOut: {} };
  private rows = 0;
  private heldOutRows = 0;
  private readonly tasks = new Set<number>();
  private readonly lengths: number[] = [];
  private readonly leftOut: Tally = {};
  private readonly redacted: Record<string, number> = {};
  private readonly hash = createHash("sha256");

  /** `content` must identify everything in the row, since it is hashed. */
  addRow(task: number, isHeldOut: boolean, content: string, characters?: number): void {
    this.rows++;
    if (isHeldOut) this.heldOutRows++;
    this.tasks.add(task);
    if (characters !== undefined) this.lengths.push(characters);
    this.hash.update(`${String(isHeldOut)} ${content}\n`);
  }

  addSecrets(counts: Iterable<[string, number]>): void {
    for (const [kind, count] of counts) this.redacted[kind] = (this.redacted[kind] ?? 0) + count;
  }

  leaveOut(reason: Reason): void {
    this.leftOut[reason] = (this.leftOut[reason] ?? 0) + 1;
  }

  /** Counts a rollout that produced no rows. */
  loseRollout(reason: Reason): void {
    this.rollouts.leftOut[reason] = (this.rollouts.leftOut[reason] ?? 0) + 1;
  }

  /** Counts a rollout that is excluded entirely, before any row is built. */
  excludeRollout(reason: Reason): void {
    this.leaveOut(reason);
    this.loseRollout(reason);
  }

  /** Returns the final counts. */
  close(): { rowsHash: string } & Pick<
    ExportSummary,
    "rows" | "heldOutRows" | "tasks" | "lengths" | "leftOut" | "rollouts" | "redacted" | "hasReasoning"
  > {
    const { rows, heldOutRows, leftOut, rollouts, redacted, hasReasoning } = this;
    const sorted = Float64Array.from(this.lengths).sort();
    const [median = 0, p95 = 0, longest = 0] = [0.5, 0.95, 1].map((share) =>
      Math.round(quantile(sorted, share)),
    );
    const overDefault = sorted.filter((length) => length > DEFAULT_MAX_CHARACTERS).length;
    const lengths = sorted.length === 0 ? null : { median, p95, longest, overDefault };
    return {
      rows,
      heldOutRows,
      tasks: this.tasks.size,
      lengths,
      leftOut,
      rollouts,
      redacted,
      hasReasoning,
      rowsHash: this.hash.digest("hex"),
    };
  }
}
