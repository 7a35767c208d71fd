import { Explainer } from "../core/explain/explainer";
import type { ExplainPages } from "../core/explain/api";
import type { Handlers } from "../lib/rpc";
import { pauseSearches } from "../core/query/filtering";
import { HitFinder } from "../core/viewer/hit-views";
import { OpenRun } from "../core/rollouts/open-run";
import { type ServedPages, servePages } from "../core/viewer/pages";
import { labelsIdentity } from "../core/rollouts/labels/attachments";
import type { LocatedRun, RunReader } from "../core/rollouts/run";
import { inFull, isInFull } from "../core/rollouts/summaries";
import { locateRun } from "../core/sources/locate";
import type { MarkEdit } from "../core/viewer/viewer-api";
import { watchesIdentity } from "../core/watch/file";
import { getOrAdd } from "../lib/collections";
import { filesIdentity } from "../lib/io/cache";
import type { Session } from "./protocol";

interface ServedRun extends ServedPages {
  run: OpenRun;
  fingerprint: string;
  /** The identity of the run's watch files when they were last checked. */
  watches: string;
}

interface Entry {
  path: string;
  run: Promise<ServedRun>;
  controller: AbortController;
  hitFinder: HitFinder;
  /** Each is called once, with the run that replaces the current one. */
  waiting: ((run: Promise<ServedRun>) => void)[];
}

/** The runs that viewers have open. */
export class Sessions {
  private readonly open = new Map<number, Entry>();
  private readonly explainers = new Map<number, Explainer>();

  constructor(private readonly onBug: (error: unknown) => void = console.error) {}

  get({ session, path, opensAtSteps }: Session): Promise<ServedRun> {
    const existing = this.open.get(session);
    if (existing) return existing.run;
    const controller = new AbortController();
    const hitFinder = new HitFinder();
    const run = openRun(path, controller.signal, hitFinder, { opensAtSteps });
    this.open.set(session, { path, run, controller, hitFinder, waiting: [] });
    return run;
  }

  explainPages(session: Session): Handlers<ExplainPages> {
    return getOrAdd(this.explainers, session.session, () => new Explainer(this.onBug)).pages(async () => {
      const run = await this.getInFull(session);
      return [run, run];
    });
  }

  /** For results that are kept across reloads. A run listed from summaries waits for `refresh` to replace it. */
  private async getInFull(session: Session): Promise<OpenRun> {
    const listed = this.get(session);
    const entry = this.open.get(session.session) as Entry;
    const run = await whenRead(listed);
    if (!run.isFromSummaries) return run;
    return whenRead(entry.run === listed ? new Promise((resolve) => entry.waiting.push(resolve)) : entry.run);
  }

  /** Borrows the reader of a viewer that has the run open, or else opens the run for this call. */
  async withReader<Result>(path: string, use: (reader: RunReader) => Promise<Result>): Promise<Result> {
    const existing = [...this.open.values()].find((candidate) => candidate.path === path);
    if (existing) return use((await existing.run).run.reader);
    const reader = await (await locateRun(path)).open(new AbortController().signal);
    await reader.index();
    return use(reader);
  }

  /**
   * The old reader keeps serving until the new one is indexed and searched, so that a live run does not flicker or
   * restart forever. A run that was listed from summaries is replaced in the same way, by the run in full.
   */
  async refresh({ session, path }: Session): Promise<boolean> {
    const entry = this.open.get(session);
    if (!entry) return false;
    const before = await whenSettled(entry.run);
    const now = await locateRun(path)
      .then(identityOf)
      .catch(() => null);
    const isFromSummaries = before?.run.isFromSummaries ?? false;
    if ((before?.fingerprint ?? null) === now && !isFromSummaries)
      return before ? refreshUserFiles(before) : false;
    const readsInFull = isFromSummaries || (before !== null && isInFull(before.run.located));
    let run = openRun(path, entry.controller.signal, entry.hitFinder, { readsInFull });
    let next = await whenSettled(run);
    // A running log can become large enough for summaries, which lack what the viewer already shows.
    if (next?.run.isFromSummaries) {
      run = openRun(path, entry.controller.signal, entry.hitFinder, { readsInFull: true });
      next = await whenSettled(run);
    }
    // The view gets any error on its next call.
    if (before) await next?.listing.continueFrom(before.listing).catch(() => undefined);
    before?.listing.stopSearching();
    entry.run = run;
    for (const resolve of entry.waiting.splice(0)) resolve(run);
    // Marks made during the search were applied to the old reader.
    await next?.run.refreshMarks();
    return true;
  }

  async editMark(session: Session, edit: MarkEdit, roots: string[]): Promise<void> {
    const served = await this.get(session);
    await served.indexing;
    await pauseSearches(async () => {
      await served.editMark(edit, roots);
      // If the run grew in the meantime, a new reader may have replaced this one.
      await (await this.get(session)).run.refreshMarks();
    });
  }

  close(session: number): void {
    this.open.get(session)?.controller.abort();
    this.open.delete(session);
    this.explainers.get(session)?.forget();
    this.explainers.delete(session);
  }
}

/** Waits for indexing to end, even in failure. Null if the run could not be opened. */
async function whenSettled(opening: Promise<ServedRun>): Promise<ServedRun | null> {
  const served = await opening.catch(() => null);
  await served?.indexing;
  return served;
}

async function whenRead(opening: Promise<ServedRun>): Promise<OpenRun> {
  const { run, pages, indexing } = await opening;
  await indexing;
  // This throws if the run could not be read.
  await pages.getOverview(null);
  return run;
}

/** Returns whether the run's marks or watches have changed. Neither requires reloading the run. */
async function refreshUserFiles(served: ServedRun): Promise<boolean> {
  const before = served.watches;
  served.watches = await watchesIdentity([served.run.located.folder]);
  return (await served.run.refreshMarks()) || served.watches !== before;
}

async function identityOf(located: LocatedRun): Promise<string> {
  return (await filesIdentity(located.files)) + (await labelsIdentity(located));
}

async function openRun(
  path: string,
  signal: AbortSignal,
  hitFinder: HitFinder,
  { opensAtSteps, readsInFull }: { opensAtSteps?: boolean; readsInFull?: boolean },
): Promise<ServedRun> {
  const located = await locateRun(path);
  const fingerprint = await identityOf(located);
  const watches = await watchesIdentity([located.folder]);
  const run = await OpenRun.open(readsInFull ? inFull(located) : located, signal);
  return { run, ...servePages(run, signal, hitFinder, opensAtSteps), fingerprint, watches };
}
