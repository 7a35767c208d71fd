import { join } from "node:path";
import { groupBy, isPresent } from "../../lib/collections";
import { describeError } from "../../lib/errors";
import { filesIdentity } from "../../lib/io/cache";
import { contains } from "../../lib/paths";
import { findMarksFile, type MarkEntry, MARKS_FILE, readMarks, writeMark } from "./marks";
import type { Attempt, AttemptSummary, Mark } from "./model";
import type { LocatedRun, RunReader } from "./run";
import { shortId } from "./wording";

/** A run of any source, with what is known beside its files: the user's marks, and the fields that it shares with no other. */
export class OpenRun {
  /** Why the marks could not be read. Nothing may be exported then, since what was dropped would get in. */
  marksProblem: string | null = null;
  /** Counts the readings of the marks, so that what rests on an earlier one can be dropped. */
  marksRead = 0;
  private marksIdentity = "";
  private marks = new Map<string, MarkEntry[]>();
  private listed: { from: readonly AttemptSummary[]; count: number; attempts: AttemptSummary[] } | null =
    null;
  private fields: Record<string, string> = {};

  static async open(located: LocatedRun, signal: AbortSignal): Promise<OpenRun> {
    return new OpenRun(located, await located.open(signal));
  }

  private constructor(
    readonly located: LocatedRun,
    readonly reader: RunReader,
  ) {}

  async index(): Promise<this> {
    await this.reader.index();
    const { card, duel } = this.reader.overview();
    const known = {
      run: [...new Set([shortId(card.id), card.id, card.name])].join("\n"),
      era: duel?.era,
      king: card.opponent,
      env: card.episodes?.environment,
      model: card.model,
    };
    this.fields = Object.fromEntries(
      Object.entries(known).filter((entry): entry is [string, string] => isPresent(entry[1])),
    );
    await this.loadMarks();
    return this;
  }

  attempts(): readonly AttemptSummary[] {
    const from = this.reader.attempts();
    if (this.listed?.from !== from || this.listed.count !== from.length)
      this.listed = { from, count: from.length, attempts: from.map((attempt) => this.enrich(attempt)) };
    return this.listed.attempts;
  }

  async readAttempt(id: string): Promise<Attempt> {
    return this.enrich(await this.reader.readAttempt(id));
  }

  /** Where there is no file of marks yet, it goes into the one of `roots` that holds the run, or else beside the run. */
  async setMark(attempt: string, rollout: string, mark: Mark | null, roots: string[]): Promise<void> {
    const { folder } = this.located;
    const file =
      findMarksFile(folder) ?? join(roots.find((root) => contains(root, folder)) ?? folder, MARKS_FILE);
    await writeMark(file, { run: this.reader.overview().card.id, attempt, rollout }, mark);
    await this.loadMarks();
  }

  /** Whether someone else has changed them, such as another viewer or a merge. */
  async refreshMarks(): Promise<boolean> {
    const file = findMarksFile(this.located.folder);
    if ((await filesIdentity(file === null ? [] : [file])) === this.marksIdentity) return false;
    await this.loadMarks();
    return true;
  }

  private async loadMarks(): Promise<void> {
    const [file, { id }] = [findMarksFile(this.located.folder), this.reader.overview().card];
    this.marksIdentity = await filesIdentity(file === null ? [] : [file]);
    try {
      const own = (file === null ? [] : await readMarks(file)).filter(({ run }) => run === id);
      [this.marks, this.marksProblem] = [groupBy(own, ({ attempt }) => attempt), null];
    } catch (error) {
      this.marksProblem = describeError(error);
    }
    this.listed = null;
    this.marksRead++;
  }

  enrich<Own extends AttemptSummary>(attempt: Own): Own {
    const marks = this.marks
      .get(attempt.id)
      ?.map(({ rollout, verdict, note }): [string, Mark] => [rollout, { verdict, note }]);
    return {
      ...attempt,
      fields: { ...attempt.fields, ...this.fields },
      marks: marks && Object.fromEntries(marks),
    };
  }
}
