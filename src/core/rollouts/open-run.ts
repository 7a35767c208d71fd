import { sep } from "node:path";
import { presentOnly } from "../../lib/collections";
import { UserError } from "../../lib/errors";
import type { Need } from "../containers/container";
import { type Labels, noLabels } from "./labels/joined";
import { attachedLabels } from "./labels/load";
import type { Attempt, AttemptSummary, Mark } from "./model";
import { distinguishingSuffixes, qualified } from "./names";
import type { LocatedRun, RunReader } from "./run";
import type { RunCard } from "./card";
import { RunMarks } from "./run-marks";
import { inFull, isFromSummaries } from "./summaries";
import { shortId } from "./wording";
import { attemptAt } from "./attempts";
import type { RolloutTable } from "./table";

/** A run from any source, together with the user's marks and labels and its run-level fields. */
export class OpenRun {
  /** Null until the run is indexed. */
  marks: RunMarks | null = null;
  /** Incremented each time the marks are read, so that stale derived results can be dropped. */
  marksRead = 0;
  labels: Labels = noLabels();
  private copies: LocatedRun[] = [];
  /** See `disambiguateNames`. */
  private qualifier: string | null = null;

  /** Renames runs that share an id or a name to their path suffixes. */
  static disambiguateNames(runs: OpenRun[]): void {
    const qualifiers = distinguishingSuffixes(
      runs.map(({ located, reader }) => ({ path: located.path, card: reader.card() })),
    );
    for (const [at, run] of runs.entries()) run.qualifier = qualifiers[at] ?? null;
  }

  static async open(located: LocatedRun, signal: AbortSignal): Promise<OpenRun> {
    return new OpenRun(located, await located.open(signal), signal);
  }

  /** Opens and indexes the run in full. */
  static async read(located: LocatedRun, signal: AbortSignal): Promise<OpenRun> {
    const run = await OpenRun.list(located, signal);
    return run.isFromSummaries ? OpenRun.list(inFull(located), signal) : run;
  }

  /** Opens and indexes the run, from summaries if it has them. That is enough for its size and scores. */
  static async list(located: LocatedRun, signal: AbortSignal): Promise<OpenRun> {
    return (await OpenRun.open(located, signal)).index();
  }

  /** Wraps a reader that is already indexed. */
  static over(located: LocatedRun, reader: RunReader, signal: AbortSignal): Promise<OpenRun> {
    return new OpenRun(located, reader, signal).joinOutsideFiles();
  }

  private constructor(
    readonly located: LocatedRun,
    readonly reader: RunReader,
    private readonly signal: AbortSignal,
  ) {}

  async index(): Promise<this> {
    await this.reader.index();
    return this.joinOutsideFiles();
  }

  /** The copy shares the table and the reader, but can have a different name and marks. */
  copy(): OpenRun {
    const { located, reader, signal, marks, labels } = this;
    return Object.assign(new OpenRun(located, reader, signal), { marks, labels });
  }

  private async joinOutsideFiles(): Promise<this> {
    const card = this.reader.card();
    const table = this.reader.table();
    const fields = presentOnly({
      run: [...new Set([shortId(card.id), card.id, card.name])].join("\n"),
      path: this.located.path.replaceAll(sep, "/"),
      ...this.reader.sharedFields?.(),
      env: card.environment,
      model: card.model,
    });
    for (const [name, value] of Object.entries(fields))
      if (!table.hasWords(`field.${name}`)) table.setConstant(`field.${name}`, value);
    this.labels = await attachedLabels(this.located, this.reader, this.signal);
    await this.loadMarks();
    return this;
  }

  /** The card, with a name that is unique among the open runs. */
  get card(): RunCard {
    return qualified(this.reader.card(), this.qualifier);
  }

  get table(): RolloutTable {
    return this.reader.table();
  }

  get isFromSummaries(): boolean {
    return isFromSummaries(this.located, this.table);
  }

  /** The attempt that this row belongs to, with its marks. */
  attemptAt(row: number): AttemptSummary {
    return this.withMarks(attemptAt(this.table, row));
  }

  async readAttempt(id: string, need?: Need): Promise<Attempt> {
    return this.withMarks(await this.reader.readAttempt(id, need));
  }

  /** `roots` are the workspace's folders. A null `mark` removes the mark. */
  async setMark(attemptId: string, rolloutId: string, mark: Mark | null, roots: string[]): Promise<void> {
    const attempt = await this.reader.readAttempt(attemptId);
    const rollout = attempt.rollouts.find(({ id }) => id === rolloutId);
    if (!rollout) throw new UserError(`${attemptId} has no rollout "${rolloutId}".`);
    await (await this.loadMarks()).write(attempt, rollout, mark, roots);
    await this.loadMarks();
  }

  /** Makes this run represent its duplicate copies, so that their marks are not lost. */
  async representCopies(copies: OpenRun[]): Promise<void> {
    this.copies = copies.map(({ located }) => located);
    if (copies.length > 0) await this.loadMarks();
  }

  /** Returns whether the marks had changed. */
  async refreshMarks(): Promise<boolean> {
    if (!(await this.marks?.isStale())) return false;
    await this.loadMarks();
    return true;
  }

  withMarks<Own extends AttemptSummary>(attempt: Own): Own {
    return { ...attempt, marks: this.marks?.of(attempt.id) };
  }

  private async loadMarks(): Promise<RunMarks> {
    this.marks = await RunMarks.read(this.located, this.copies, this.reader);
    this.marksRead++;
    return this.marks;
  }
}
