import { dirname } from "node:path";
import * as vscode from "vscode";
import type { TaskSetFile } from "../core/seta/find";
import type { TrainingSource } from "../core/training/run";
import { Debounce } from "../lib/debounce";
import { type Change, changesAt, covers, type Scope, scopesOf } from "../lib/scopes";
import type { LocalRun } from "../worker/protocol";
import type { DataWorker } from "./data-worker";
import type { Messages } from "./messages";
import { onDidChangeSearchRoots, searchRoots } from "./settings";
import { Store } from "./store";

/** The runs, logs, task sets and replay files on disk. After the first walk, only the folders that change are read again. */
export class WorkspaceFiles extends Store {
  /** Newest first. Null until the first walk has ended. */
  runs: LocalRun[] | null = null;
  replayFiles: string[] = [];
  training: TrainingSource[] = [];
  taskSets: TaskSetFile[] = [];
  private scanning = Promise.resolve();
  private isStarted = false;
  private dirty: Change[] = [];
  private readonly flush = new Debounce(400, () => void this.rescan(this.dirty.splice(0)));

  constructor(
    private readonly data: DataWorker,
    private readonly messages: Messages,
  ) {
    super();
    this.own(this.flush);
  }

  /** Nothing is read or watched until someone asks. */
  ready(): Promise<void> {
    return this.isStarted ? this.scanning : this.refresh();
  }

  async allRuns(): Promise<LocalRun[]> {
    await this.ready();
    return this.runs ?? [];
  }

  refresh(): Promise<void> {
    if (!this.isStarted) this.startWatching();
    return this.scan(searchRoots(), () => true);
  }

  /** For changes that we made ourselves, which must show whether or not a file event arrives. */
  rescanFolders(folders: string[]): Promise<void> {
    return this.isStarted
      ? this.rescan(folders.map((folder) => ({ folder, deep: false })))
      : Promise.resolve();
  }

  private startWatching(): void {
    this.isStarted = true;
    const watcher = vscode.workspace.createFileSystemWatcher("**");
    const note = (changes: Change[]): void => {
      if (changes.length > 0 && this.dirty.push(...changes)) this.flush.request();
    };
    this.own(
      watcher,
      watcher.onDidCreate(({ fsPath }) => note(changesAt(fsPath, "created or deleted"))),
      watcher.onDidDelete(({ fsPath }) => note(changesAt(fsPath, "created or deleted"))),
      watcher.onDidChange(({ fsPath }) => note(changesAt(fsPath, "edited"))),
      onDidChangeSearchRoots(() => void this.refresh()),
    );
  }

  private rescan(changes: Change[]): Promise<void> {
    const scopes = scopesOf(searchRoots(), changes);
    return this.scan(scopes, (folder) => covers(scopes, folder));
  }

  /** One scan at a time, so that an older answer never replaces a newer one. */
  private scan(scopes: Scope[], isReplaced: (folder: string) => boolean): Promise<void> {
    this.scanning = this.scanning
      .then(async () => {
        const found = await this.data.call("discover", { scopes });
        const runs = (this.runs ?? []).filter(({ folder }) => !isReplaced(folder));
        const replayFiles = this.replayFiles.filter((path) => !isReplaced(dirname(path)));
        const training = this.training.filter(({ folder }) => !isReplaced(folder));
        const taskSets = this.taskSets.filter(({ path }) => !isReplaced(dirname(path)));
        const isAllKept =
          taskSets.length === this.taskSets.length &&
          runs.length === this.runs?.length &&
          replayFiles.length === this.replayFiles.length;
        // A live log changes all the time, and those who show it follow it themselves.
        const isSameLogs =
          sameLogs(this.training, [...training, ...found.training]) &&
          found.training.every(({ kind }) => kind === "log");
        if (
          isAllKept &&
          isSameLogs &&
          found.runs.length + found.replayFiles.length + found.taskSets.length === 0
        )
          return;
        this.runs = [...runs, ...found.runs].sort(newestFirst);
        this.replayFiles = [...replayFiles, ...found.replayFiles];
        this.training = [...training, ...found.training];
        this.taskSets = [...taskSets, ...found.taskSets];
        this.changed();
      })
      .catch(this.messages.reportError);
    return this.scanning;
  }
}

function sameLogs(one: TrainingSource[], other: TrainingSource[]): boolean {
  const [first, second] = [one, other].map((sources) =>
    sources
      .flatMap(({ files }) => files)
      .sort()
      .join("\n"),
  );
  return first === second;
}

function newestFirst(one: LocalRun, other: LocalRun): number {
  return (other.card.time ?? "").localeCompare(one.card.time ?? "") || one.path.localeCompare(other.path);
}
