import * as vscode from "vscode";
import type { TrainingRun } from "../../core/training/run";
import { isPresent } from "../../lib/collections";
import type { TrainingEntry } from "../../worker/protocol";
import type { DataWorker } from "../data-worker";
import { searchRoots } from "../settings";
import { Store } from "../store";
import type { WorkspaceFiles } from "../workspace-files";

interface Saved {
  /** The runs on the charts, by id, each with its colour. */
  ticked: Record<string, number>;
  /** Paths that were charted by name, and that no search of the workspace finds. */
  extras: string[];
}

const STATE_KEY = "trainingRuns.v1";
const MAX_EXTRAS = 30;

/** The training runs that there are, and which of them are ticked. */
export class TrainingRuns extends Store {
  private latest: Promise<TrainingEntry[]> | null = null;
  private watchedIdentity = "";

  constructor(
    private readonly state: vscode.Memento,
    private readonly files: WorkspaceFiles,
    private readonly data: DataWorker,
  ) {
    super();
    this.own(files.onDidChange(() => this.forget()));
  }

  get colours(): Record<string, number> {
    return this.saved.ticked;
  }

  async entries(): Promise<TrainingEntry[]> {
    await this.files.ready();
    const roots = searchRoots().map(({ root }) => root);
    const latest = (this.latest ??= this.data.call("listTraining", {
      sources: this.files.training,
      extras: this.saved.extras,
      roots,
    }));
    return latest.catch((error: unknown) => {
      this.latest = null;
      throw error;
    });
  }

  /** Lists the runs again if a file that a manifest points at has come, gone or changed. */
  async follow(): Promise<void> {
    const now = await this.data.call("watchedIdentity", {
      files: (await this.entries()).flatMap(({ watched }) => watched),
    });
    if (now === this.watchedIdentity) return;
    this.watchedIdentity = now;
    this.forget();
  }

  async all(): Promise<TrainingRun[]> {
    return (await this.entries()).flatMap(({ runs }) => runs);
  }

  async ticked(): Promise<TrainingRun[]> {
    return (await this.all()).filter(({ id }) => Object.hasOwn(this.colours, id));
  }

  /** A run that stays ticked keeps its colour, and a new one takes the first that is free. */
  async setTicked(ids: string[]): Promise<void> {
    const ticked = new Map(Object.entries(this.colours).filter(([id]) => ids.includes(id)));
    for (const id of ids) {
      const taken = new Set(ticked.values());
      let colour = 0;
      while (taken.has(colour)) colour++;
      if (!ticked.has(id)) ticked.set(id, colour);
    }
    await this.state.update(STATE_KEY, { ...this.saved, ticked: Object.fromEntries(ticked) });
    this.changed();
  }

  /** The ids of the runs that a log, a folder or a manifest stands for. It is listed from now on. */
  async idsAt(path: string): Promise<string[]> {
    const base = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(path))?.uri.fsPath ?? path;
    const [meant, listed] = [await this.data.call("trainingAt", { path, base }), await this.all()];
    const twinOf = ({ id, logs, variant }: TrainingRun): string | undefined =>
      listed.find((run) => run.id === id || (!variant && run.logs.some((log) => logs.includes(log))))?.id;
    if (meant.every((run) => twinOf(run) !== undefined)) return meant.map(twinOf).filter(isPresent);
    await this.state.update(STATE_KEY, {
      ...this.saved,
      extras: [...new Set([path, ...this.saved.extras])].slice(0, MAX_EXTRAS),
    });
    this.forget();
    return meant.map((run) => twinOf(run) ?? run.id);
  }

  private get saved(): Saved {
    return this.state.get<Saved>(STATE_KEY, { ticked: {}, extras: [] });
  }

  private forget(): void {
    this.latest = null;
    this.changed();
  }
}
