import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { gateFindings } from "../core/eval-gates/findings";
import { FollowedGates } from "../core/eval-gates/followed";
import type { Finding } from "../core/findings/finding";
import { mayBeReplayText, readReplayFiles, type ReplayFile } from "../core/replay/results/files";
import { replayFindings } from "../core/replay/results/findings";
import { setWorkspaceFolders } from "../core/rollouts/marks";
import { isSelectionText } from "../core/seta/find";
import { type Manifest, readManifest } from "../core/training/experiment/manifest";
import type { HealthLimits } from "../core/training/health-limits";
import type { NamedSignals } from "../core/training/signals-named";
import { groupBy } from "../lib/collections";
import { Debounce } from "../lib/debounce";
import { ResultCache } from "../lib/io/result-cache";
import { contains } from "../lib/paths";
import type { Contents } from "./protocol";
import { RunProblems } from "./run-problems";
import { SelectionProblems } from "./selection-problems";
import { TrainingProblems } from "./training-problems";

export interface ProblemsHost {
  roots: () => string[];
  /** The texts of the open documents, by path. */
  unsaved: () => Map<string, string>;
  publish: (file: string, findings: Finding[]) => void;
  onResultsChanged: () => void;
  healthLimits: () => HealthLimits;
  namedSignals: () => NamedSignals;
  onError: (error: unknown) => void;
}

const FOLLOW_MS = 2000;
const EDIT_DELAY_MS = 150;

/**
 * Keeps the findings for the catalogue's contents up to date. Each kind is checked separately, so that a slow check
 * delays no other.
 */
export class Problems {
  private replayPaths: string[] = [];
  private gateFiles: string[] = [];
  private readonly gates = new FollowedGates();
  private failedGates: Finding[] = [];
  private results: ReplayFile[] = [];
  private readonly keptResults = new ResultCache();
  private edits = 0;
  private published = new Map<string, string>();
  private readonly runs = new RunProblems(
    () => ({
      limits: this.host.healthLimits(),
      signals: this.host.namedSignals(),
      checkedLogs: { has: (file) => this.isTrainingLog(file) },
    }),
    () => this.publish(),
    (error) => this.host.onError(error),
  );
  private readonly training = new TrainingProblems(({ path }) => this.baseOf(path));
  private readonly selections = new SelectionProblems();
  private onContents = (): void => undefined;
  private readonly hasContents = new Promise<void>((resolve) => (this.onContents = resolve));
  private readonly afterEdits = new Debounce(EDIT_DELAY_MS, () => this.checkAll());

  private readonly checkResults = this.oneAtATime(async () => {
    const unsaved = this.host.unsaved();
    const paths = [...this.replayPaths, ...unsaved.keys()];
    const before = this.results;
    this.results = await this.keptResults.get("all", paths, String(this.edits), () =>
      readReplayFiles(paths, unsaved),
    );
    if (this.results === before || JSON.stringify(this.results) === JSON.stringify(before)) return;
    this.publish();
    this.host.onResultsChanged();
  });
  private readonly checkTraining = this.oneAtATime(() =>
    this.training.update(this.host.healthLimits(), this.host.namedSignals(), () => this.publish()),
  );
  private readonly checkSelections = this.oneAtATime(async () => {
    if (await this.selections.update(this.host.unsaved())) this.publish();
  });

  private readonly checkGates = this.oneAtATime(async () => {
    const findings = (await this.gates.update(this.gateFiles, new AbortController().signal)).flatMap(
      gateFindings,
    );
    if (JSON.stringify(findings) === JSON.stringify(this.failedGates)) return;
    this.failedGates = findings;
    this.publish();
  });
  private readonly checkWatches = this.oneAtATime(() => this.runs.followWatches());

  constructor(private readonly host: ProblemsHost) {
    void this.hasContents.then(() => this.follow());
  }

  setContents({ runs, replayFiles, gateFiles, training, taskSets }: Contents): void {
    setWorkspaceFolders(this.host.roots());
    this.replayPaths = replayFiles;
    this.gateFiles = gateFiles;
    this.training.sources = training;
    this.selections.files = taskSets;
    this.runs.setRuns(runs);
    this.publish();
    this.checkAll();
    this.onContents();
  }

  /** An open document has been edited, saved or closed. */
  noteEdit(): void {
    this.edits++;
    this.afterEdits.request();
  }

  /** Whether this text, as the file's contents, could change any finding. */
  concerns(path: string, text: string): boolean {
    return (
      mayBeReplayText(text) ||
      this.selections.knows(path) ||
      isSelectionText(text) ||
      this.results.some((file) => file.path === path)
    );
  }

  /** The replay files, after every change so far has been read. */
  async replayFiles(): Promise<ReplayFile[]> {
    await this.hasContents;
    await this.checkResults();
    return this.results;
  }

  isTrainingLog(file: string): boolean {
    return this.training.hasLog(file);
  }

  async manifestAt(path: string | undefined): Promise<Manifest | null> {
    await this.hasContents;
    const source = this.training.sources.find((known) => known.path === path && known.kind === "manifest");
    return source ? readManifest(source.path, this.baseOf(source.path)).catch(() => null) : null;
  }

  private baseOf(path: string): string {
    return this.host.roots().find((root) => contains(root, path)) ?? dirname(path);
  }

  /** Polls, because the catalogue does not report growing logs, or open and manifest-listed files outside the workspace. */
  private async follow(): Promise<never> {
    for (;;) {
      await sleep(FOLLOW_MS, undefined, { ref: false });
      this.checkAll();
    }
  }

  /** Each check reads only the files that have changed. */
  private checkAll(): void {
    this.runs.followLimits();
    for (const check of [
      this.checkResults,
      this.checkTraining,
      this.checkSelections,
      this.checkGates,
      this.checkWatches,
    ])
      void check();
  }

  /** Requests that arrive during a check are merged into the next one. */
  private oneAtATime(check: () => Promise<void>): () => Promise<void> {
    const inTurn = pLimit(1);
    let next: Promise<void> | null = null;
    return () =>
      (next ??= inTurn(() => {
        next = null;
        return check().catch(this.host.onError);
      }));
  }

  private publish(): void {
    const all = [
      ...replayFindings(this.results),
      ...this.failedGates,
      ...this.selections.findings,
      ...this.training.findings,
      ...this.runs.findings,
    ];
    const byFile = groupBy(all, ({ place }) => place.file);
    const now = new Map([...byFile].map(([file, findings]) => [file, JSON.stringify(findings)]));
    for (const file of new Set([...this.published.keys(), ...now.keys()]))
      if (this.published.get(file) !== now.get(file)) this.host.publish(file, byFile.get(file) ?? []);
    this.published = now;
  }
}
