import { basename, dirname, join, relative, sep } from "node:path";
import { countWhere, groupBy } from "../../lib/collections";
import { describeError } from "../../lib/errors";
import { filesIdentity } from "../../lib/io/cache";
import { isUuid } from "../../lib/io/file-names";
import { joinParts } from "../../lib/text";
import { changeMarks, findMarksFiles, homeForMarks, type MarkEntry, MARKS_FILE, readMarks } from "./marks";
import type { AttemptSummary, Mark, RolloutSummary } from "./model";
import type { LocatedRun, RunCard } from "./run";

const STRENGTHS = [null, "keep", "drop"];

const placeOf = ({ attempt, task }: Pick<MarkEntry, "attempt" | "task">): string =>
  JSON.stringify([attempt, task]);

function placesOf({ id, formerId, task }: AttemptSummary): string[] {
  return [{ attempt: id }, { attempt: formerId ?? id }, { task }].map(placeOf);
}

/** One run's marks as they were at one time, from every file of marks above it. */
export class RunMarks {
  /** Why some could not be read. Nothing may be exported then, since what was dropped would get in. */
  problem: string | null = null;
  private readonly held: { file: string; entry: MarkEntry }[] = [];
  private byPlace = new Map<string, MarkEntry[]>();
  private identity = "";

  static async read(located: LocatedRun, card: RunCard): Promise<RunMarks> {
    const [marks, files] = [new RunMarks(located, card), findMarksFiles(located.folder)];
    marks.identity = await filesIdentity(files);
    for (const file of files) {
      const { entries, problem } = await readMarks(file).catch((error: unknown) => ({
        entries: [],
        problem: describeError(error, file),
      }));
      marks.problem ??= problem;
      const name = marks.nameIn(file);
      for (const entry of entries) if (entry.run === name) marks.held.push({ file, entry });
    }
    marks.byPlace = groupBy(
      marks.held.map(({ entry }) => entry),
      placeOf,
    );
    return marks;
  }

  private constructor(
    private readonly located: LocatedRun,
    private readonly card: RunCard,
  ) {}

  /** Whether someone has changed them since, such as another viewer or a merge. */
  async isStale(): Promise<boolean> {
    return (await filesIdentity(findMarksFiles(this.located.folder))) !== this.identity;
  }

  /** By rollout. Where a merge has left both verdicts, the drop holds, with both notes. */
  of(attempt: AttemptSummary): Record<string, Mark> | undefined {
    if (this.held.length === 0) return undefined;
    const entries = placesOf(attempt)
      .flatMap((place) => this.byPlace.get(place) ?? [])
      .sort((one, other) => STRENGTHS.indexOf(one.verdict) - STRENGTHS.indexOf(other.verdict));
    return entries.length === 0
      ? undefined
      : Object.fromEntries(
          [...groupBy(entries, ({ rollout }) => rollout)].map(([rollout, own]) => [
            rollout,
            {
              verdict: own.at(-1)?.verdict ?? null,
              note: joinParts([...new Set(own.map(({ note }) => note))]),
            },
          ]),
        );
  }

  /** Those that name none of these attempts. */
  countStrays(attempts: readonly AttemptSummary[]): number {
    const places = new Set(attempts.flatMap(placesOf));
    return countWhere(this.held, ({ entry }) => !places.has(placeOf(entry)));
  }

  /** Into the nearest file. `roots` are the workspace's folders. */
  async write(
    attempt: AttemptSummary,
    rollout: RolloutSummary,
    mark: Mark | null,
    roots: string[],
  ): Promise<void> {
    const [{ folder }, places] = [this.located, placesOf(attempt)];
    const isOwn = (entry: MarkEntry): boolean =>
      entry.rollout === rollout.id && places.includes(placeOf(entry));
    const [nearest = join(homeForMarks(folder, roots), MARKS_FILE)] = findMarksFiles(folder);
    const holders = this.held.filter(({ entry }) => isOwn(entry)).map(({ file }) => file);
    const place = rollout.role === "reference" ? { task: attempt.task } : { attempt: attempt.id };
    for (const file of new Set([nearest, ...holders])) {
      const run = this.nameIn(file);
      const added: MarkEntry[] =
        mark && file === nearest ? [{ version: 1, run, ...place, rollout: rollout.id, ...mark }] : [];
      await changeMarks(file, (entry) => entry.run === run && isOwn(entry), added);
    }
  }

  /** Duels share their samples' ids, so one that is known only by its folder's name goes by its path. */
  private nameIn(file: string): string {
    const [{ id, episodes }, { path }] = [this.card, this.located];
    const isNameless = !episodes && id === basename(path) && !isUuid(id);
    return isNameless ? relative(dirname(file), path).replaceAll(sep, "/") || "." : id;
  }
}
