import { sha256Of } from "../../lib/io/digest";
import type { Spool } from "../../lib/io/spool";
import { pacer } from "../../lib/pace";
import type { JobContext } from "../jobs/job";
import { findRows, matchAttempt, ROW_MATCHES } from "../query/search";
import type { Term } from "../query/terms";
import { attemptIdAt } from "../rollouts/attempts";
import { RowsByCode, wordAt } from "../rollouts/columns";
import { GROUP, SPLIT } from "../rollouts/row";
import type { Accounts } from "./accounts";
import { type AttemptPlace, type Candidate, type Outcome, scoreOf, type TrainingRow } from "./candidates";
import { dpoRows } from "./dpo";
import { type ExportedRun, hasRollout, rowsOfAttempt } from "./exported-run";
import type { ExportFiles } from "./files";
import type { Ledger } from "./ledger";
import { Conversation } from "./messages";
import type { ExportOptions } from "./options";
import { sftRows } from "./sft";
import type { Reason } from "./summary";
import { TrainingFiles } from "./training-files";
import { getOrAdd } from "../../lib/collections";

// TRL's and ms-swift's name, and LLaMA-Factory's.
const KTO_COLUMNS = ["label", "kto_tag"];

/** Builds SFT or DPO rows in one pass over the runs, and accounts for every rollout. */
export class TrainingRows {
  private readonly accounts: Accounts;
  private readonly files: TrainingFiles;
  private readonly seen = new Set<string>();
  /** What the filter found in each run: see `findRows`. */
  private readonly found: Uint8Array[] = [];
  private readonly pace: () => Promise<void>;

  constructor(
    private readonly runs: ExportedRun[],
    private readonly terms: Term[],
    private readonly options: ExportOptions,
    private readonly ledger: Ledger,
    spool: Spool | null,
    private readonly context: JobContext,
  ) {
    this.accounts = ledger.accounts;
    this.pace = pacer(context.signal);
    this.files = new TrainingFiles(spool, this.pace);
  }

  async make(): Promise<ExportFiles> {
    const withReferences = this.options.include?.includes("references");
    for (const { run } of this.runs)
      this.found.push(await findRows(run, this.terms, this.context.signal, { withReferences }));
    const isDpo = this.options.as === "dpo";
    const total = this.runs.reduce((count, { rows }) => count + rows.length, 0);
    let done = 0;
    for (const batch of isDpo ? this.pairingBatches() : this.singleBatches()) {
      await this.pace();
      this.context.progress({ message: "Exporting", fraction: done / total });
      done += batch.length;
      const isWanted = batch.some((place) => this.isMatched(place) && !this.isWithheld(place));
      const candidates: Candidate[] = [];
      for (const place of batch) {
        if (isWanted && !this.isWithheld(place)) candidates.push(...(await this.candidatesOf(place)));
        else this.skip(place);
      }
      if (isWanted)
        await this.settle(
          candidates,
          isDpo ? dpoRows(candidates, this.options, this.pace) : this.sftRows(candidates),
        );
    }
    return this.files.finish();
  }

  private *singleBatches(): Generator<AttemptPlace[]> {
    for (const [run, { rows }] of this.runs.entries()) for (const row of rows) yield [{ run, row }];
  }

  /** Pairing needs all the rollouts of a task, across runs. In a training run it needs only those of one group. */
  private *pairingBatches(): Generator<AttemptPlace[]> {
    const runs = this.runs.flatMap(({ rows }, run) => new Array<number>(rows.length).fill(run));
    const rows = this.runs.flatMap((run) => [...run.rows]);
    const groups = this.runs.map(({ table }) => (table.hasWords(GROUP) ? table.words(GROUP).codes : null));
    const batches = new Map<number, number>();
    const codes = Uint32Array.from(rows, (row, at) => {
      const run = runs[at] as number;
      const group = groups[run]?.[row];
      const key = group ? -(group * this.runs.length + run) : (this.ledger.tasks.numbers[run]?.[row] ?? 0);
      return getOrAdd(batches, key, () => batches.size);
    });
    const places = new RowsByCode(codes, batches.size);
    for (let batch = 0; batch < batches.size; batch++)
      yield Array.from(places.of(batch), (at) => ({ run: runs[at] as number, row: rows[at] as number }));
  }

  private runAt({ run }: AttemptPlace): ExportedRun {
    return this.runs[run] as ExportedRun;
  }

  private isMatched(place: AttemptPlace): boolean {
    return rowsOfAttempt(this.runAt(place).table, place.row).some(
      (row) => this.found[place.run]?.[row] !== 0,
    );
  }

  private isWithheld(place: AttemptPlace): boolean {
    return (
      !this.options.include?.includes("validation") &&
      wordAt(this.runAt(place).table.words(SPLIT), place.row) === "validation"
    );
  }

  /** Accounts for an attempt that is not read: it does not match, or it is from validation. */
  private skip(place: AttemptPlace): void {
    const { table } = this.runAt(place);
    for (const row of rowsOfAttempt(table, place.row)) {
      if (this.found[place.run]?.[row] === ROW_MATCHES) this.accounts.excludeRollout("validation");
      else if (hasRollout(table, row)) this.accounts.rollouts.unmatched++;
    }
  }

  private *sftRows(candidates: Candidate[]): Generator<Outcome> {
    for (const candidate of candidates) if (candidate.isMatched) yield* sftRows(candidate, this.options);
  }

  private async candidatesOf(place: AttemptPlace): Promise<Candidate[]> {
    await this.pace();
    const { run, table, source } = this.runAt(place);
    const isMatched = this.isMatched(place);
    if (isMatched && !hasRollout(table, place.row)) this.accounts.excludeRollout("no-agent");
    const attempt = await run.readAttempt(attemptIdAt(table, place.row));
    const { rollouts } = isMatched ? matchAttempt(run, this.terms, attempt) : { rollouts: [] };
    const cleaning = { redactor: this.ledger.redactor, include: this.options.include ?? [] };
    return attempt.rollouts.map((rollout) => ({
      run: source,
      place,
      attempt,
      rollout,
      conversation: new Conversation(rollout, cleaning),
      isMatched: rollouts.some((one) => one === rollout),
    }));
  }

  private async settle(
    candidates: Candidate[],
    outcomes: Iterable<Outcome> | AsyncIterable<Outcome>,
  ): Promise<void> {
    const exported = new Set<Candidate>();
    const firstReasons = new Map<Candidate, Reason>();
    const leaveOut = (reason: Reason, from: Candidate[]): void => {
      this.accounts.leaveOut(reason);
      for (const candidate of from) if (!firstReasons.has(candidate)) firstReasons.set(candidate, reason);
    };
    for await (const outcome of outcomes) {
      await this.pace();
      if ("reason" in outcome) leaveOut(outcome.reason, [outcome.of]);
      else if (!this.addTrainingRow(outcome)) leaveOut("duplicates", outcome.from);
      else for (const candidate of outcome.from) exported.add(candidate);
    }
    for (const candidate of candidates) {
      const reason = firstReasons.get(candidate);
      if (exported.has(candidate)) this.accounts.rollouts.exported++;
      else if (reason) this.accounts.loseRollout(reason);
      else if (candidate.rollout.role !== "reference") this.accounts.rollouts.unmatched++;
    }
  }

  /** Returns false if the row is skipped as a duplicate. */
  private addTrainingRow(row: TrainingRow): boolean {
    const messages = Object.values(row.columns).flat();
    const parts = row.tools ? [...messages, row.tools] : messages;
    const content = sha256Of(parts.map(({ hash }) => hash).join());
    // Store half of the hash, as bytes, since there can be millions of rows.
    const key = Buffer.from(content, "hex").toString("latin1", 0, 16);
    if (this.seen.has(key) && !this.options.include?.includes("duplicates")) return false;
    this.seen.add(key);
    // A secret counts once, though every later row of its rollout repeats it.
    for (const { secrets } of parts) this.accounts.addSecrets(secrets.splice(0));
    this.accounts.hasReasoning ||= messages.some(({ turn }) => Boolean(turn.reasoning));
    const [{ run, place, attempt, rollout }] = row.from;
    if (this.options.as === "sft" && (scoreOf(rollout) ?? NaN) <= 0) this.accounts.unrewardedRows++;
    const ktoColumn = KTO_COLUMNS.find((name) => attempt.numbers[name] === 0);
    if (this.options.as === "sft" && ktoColumn !== undefined && scoreOf(rollout) === null) {
      const { undesirableRows } = this.accounts;
      undesirableRows.set(ktoColumn, (undesirableRows.get(ktoColumn) ?? 0) + 1);
    }
    const fields = this.ledger.clean({
      run: run.id,
      task: attempt.task,
      task_key: attempt.taskKey,
      ...row.provenance,
    });
    this.files.add(
      row,
      fields,
      this.ledger.addRow(place, content + JSON.stringify(row.provenance), row.characters),
    );
    return true;
  }
}
