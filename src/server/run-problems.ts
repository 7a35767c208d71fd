import { dirname } from "node:path";
import type { RunEntry } from "../core/catalogue/catalogue";
import type { Finding } from "../core/findings/finding";
import type { GroupsOptions } from "../core/link/zero-variance";
import type { OpenRun } from "../core/rollouts/open-run";
import type { LocatedRun } from "../core/rollouts/run";
import { ChangedFileError } from "../core/rollouts/run-index";
import { auditRun, retryWithoutLastStep } from "../core/run-check";
import { locateRun, runsIn } from "../core/sources/locate";
import { watchesIdentity, watchFileFindings } from "../core/watch/file";
import { checkWatches, type WatchCheck, watchFindings } from "../core/watch/findings";
import { getOrAdd } from "../lib/collections";
import { isAbort } from "../lib/errors";
import { listFolder } from "../lib/io/walk";
import { cooldownAfter } from "../lib/pace";

interface KnownRun {
  entry: RunEntry;
  /** The findings of the last audit. These and the next three fields are kept until the next audit finishes. */
  findings: Finding[];
  groups: Finding[];
  hacks: Finding[];
  watches: WatchCheck[];
  isDue: boolean;
  /** Known once the run has been read. */
  hasSteps: boolean;
  /** Set during the cooldown after a check, because a training run may change continuously. */
  cooldown: NodeJS.Timeout | null;
  controller: AbortController;
}

/** The findings of runs and their watches. Runs are checked one at a time, most recently changed first. */
export class RunProblems {
  private readonly runs = new Map<string, KnownRun>();
  /** Keyed by folder, so that a folder with several runs is scanned only once. */
  private readonly located = new Map<string, Promise<LocatedRun[]>>();
  private auditing = Promise.resolve();
  private watchFiles = { identity: "", findings: [] as Finding[] };
  private limits: string | null = null;

  constructor(
    private readonly groupsOptions: () => GroupsOptions,
    private readonly onChange: () => void,
    private readonly onError: (error: unknown) => void,
  ) {}

  get findings(): Finding[] {
    const runs = [...this.runs.values()];
    return [
      ...runs.flatMap(({ findings, groups, hacks }) => [...findings, ...groups, ...hacks]),
      ...this.watchFiles.findings,
      ...watchFindings(runs.flatMap(({ watches }) => watches)),
    ];
  }

  setRuns(entries: RunEntry[]): void {
    const paths = new Set(entries.map(({ path }) => path));
    for (const [path, { controller }] of this.runs) {
      if (paths.has(path)) continue;
      controller.abort();
      this.runs.delete(path);
    }
    for (const entry of entries) {
      const earlier = this.runs.get(entry.path);
      if (earlier?.entry.stamp === entry.stamp && earlier.entry.files.join() === entry.files.join()) continue;
      const known = earlier ?? newRun(entry);
      const files = new Set(entry.files);
      // If a run only gained files or steps, let its check finish. Otherwise a fast-growing run would never be checked.
      const hasGrown = known.hasSteps || files.size > known.entry.files.length;
      if (!hasGrown) {
        known.controller.abort();
        known.controller = new AbortController();
      }
      known.entry = entry;
      known.findings = known.findings.filter(({ place }) => files.has(place.file));
      this.located.delete(entry.folder);
      // Deleted first, so that it is last in the map, and next to be audited.
      this.runs.delete(entry.path);
      this.runs.set(entry.path, known);
      this.request(known);
    }
  }

  /** The catalogue does not report watch files, which may be outside the workspace. */
  async followWatches(): Promise<void> {
    const trained = [...this.runs.values()].filter(({ hasSteps }) => hasSteps);
    const folders = trained.map(({ entry }) => entry.folder);
    const identity = await watchesIdentity(folders);
    if (identity === this.watchFiles.identity) return;
    this.watchFiles = { identity, findings: await watchFileFindings(folders) };
    this.onChange();
    for (const known of trained) this.wake(known, true);
  }

  followLimits(): void {
    const { limits, signals } = this.groupsOptions();
    const before = this.limits;
    this.limits = JSON.stringify([limits, signals]);
    if (before === null || before === this.limits) return;
    for (const known of this.runs.values()) if (known.hasSteps) this.wake(known, true);
  }

  private request(known: KnownRun): void {
    known.isDue = true;
    this.auditing = this.auditing.then(() => this.auditLatest());
  }

  private wake(known: KnownRun, isDue: boolean): void {
    clearTimeout(known.cooldown ?? undefined);
    known.cooldown = null;
    if (isDue) this.request(known);
  }

  private async auditLatest(): Promise<void> {
    const waiting = [...this.runs.values()].filter(({ isDue, cooldown }) => isDue && !cooldown);
    const known = waiting.pop();
    if (!known) return;
    known.isDue = false;
    const { watchFiles } = this;
    // The first check is slow, and does not predict the cost of later ones.
    const isFirst = !known.hasSteps;
    const started = performance.now();
    const { path, folder, files } = known.entry;
    const { signal } = known.controller;
    const located = getOrAdd(this.located, folder, () => listFolder(folder).then(runsIn, () => []));
    if (!waiting.some(({ entry }) => entry.folder === folder)) this.located.delete(folder);
    try {
      const isSpread = files.some((file) => dirname(file) !== folder);
      const run = isSpread
        ? await locateRun(path).catch(() => null)
        : (await located).find((candidate) => candidate.path === path);
      // A run that was just deleted will be missing from the next contents.
      const audit = run ? await auditRun(run, signal) : null;
      known.findings = audit?.findings ?? [];
      known.hasSteps = Boolean(audit?.trained);
      if (!audit?.trained) Object.assign(known, { groups: [], hacks: [], watches: [] });
      this.onChange();
      if (audit?.trained) await this.checkBehaviour(known, audit.trained, signal);
    } catch (error) {
      if (!isAbort(error)) this.onError(error);
    }
    if (!known.hasSteps || isFirst || watchFiles !== this.watchFiles) return;
    const cooldownMs = cooldownAfter(performance.now() - started);
    known.cooldown = setTimeout(() => this.wake(known, known.isDue), cooldownMs).unref();
  }

  private async checkBehaviour(known: KnownRun, run: OpenRun, signal: AbortSignal): Promise<void> {
    // If the file changes mid-check, keep the old findings. The change triggers another check.
    const unlessChanged = <Result>(
      check: (run: OpenRun, signal: AbortSignal) => Promise<Result>,
    ): Promise<Result | null> =>
      retryWithoutLastStep(run, signal, (own) => check(own, signal)).catch((error: unknown) => {
        if (error instanceof ChangedFileError) return null;
        throw error;
      });
    const { checkGroups } = await import("../core/link/zero-variance");
    known.groups = (await checkGroups(run, this.groupsOptions())).findings;
    known.watches = (await unlessChanged(checkWatches)) ?? known.watches;
    this.onChange();
    const { recentHackFindings } = await import("../core/explain/findings");
    known.hacks = (await unlessChanged(recentHackFindings)) ?? known.hacks;
    this.onChange();
  }
}

function newRun(entry: RunEntry): KnownRun {
  const controller = new AbortController();
  return {
    entry,
    findings: [],
    groups: [],
    hacks: [],
    watches: [],
    isDue: true,
    hasSteps: false,
    cooldown: null,
    controller,
  };
}
