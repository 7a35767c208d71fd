import { dirname, isAbsolute, relative, sep } from "node:path";
import * as vscode from "vscode";
import { Debounce } from "../../lib/debounce";
import { uniqueBy } from "../../lib/collections";
import type { LocalRun, Scope } from "../../worker/protocol";
import type { DataWorker } from "../data-worker";
import type { Messages } from "../messages";
import { excludedGlobs, pullFolder } from "../settings";
import { Store } from "../store";

const DATA_FILE = /\.(jsonl?|ndjson|txt|gz)$/i;
// Past this many changed places, as after a checkout, one walk is cheaper than a look at each.
const MAX_SCOPES = 300;

/** The runs on disk. After the first walk, only the folders that change are read again. */
export class WorkspaceRuns extends Store {
  /** Newest first. Null until the first walk has ended. */
  runs: LocalRun[] | null = null;
  private scanning = Promise.resolve();
  private isStarted = false;
  private dirty: Pick<Scope, "folder" | "deep">[] = [];
  private readonly flush = new Debounce(400, () => void this.rescan(this.dirty.splice(0)));

  constructor(
    private readonly data: DataWorker,
    private readonly messages: Messages,
  ) {
    super();
    this.own(this.flush);
  }

  /** Nothing is read or watched until someone asks. */
  async all(): Promise<LocalRun[]> {
    await (this.isStarted ? this.scanning : this.refresh());
    return this.runs ?? [];
  }

  refresh(): Promise<void> {
    if (!this.isStarted) this.startWatching();
    return this.scan(roots(), () => true);
  }

  /** For changes that we made ourselves, which must show whether or not a file event arrives. */
  rescanFolders(folders: string[]): Promise<void> {
    return this.isStarted
      ? this.rescan(folders.map((folder) => ({ folder, deep: false })))
      : Promise.resolve();
  }

  private startWatching(): void {
    this.isStarted = true;
    // A folder that is moved or deleted gives one event, for itself and none for its files.
    const watcher = vscode.workspace.createFileSystemWatcher("**");
    const note = ({ fsPath }: vscode.Uri, mayBeFolder: boolean): void => {
      if (DATA_FILE.test(fsPath)) this.dirty.push({ folder: dirname(fsPath), deep: false });
      else if (mayBeFolder) this.dirty.push({ folder: fsPath, deep: true });
      else return;
      this.flush.request();
    };
    const affectsRoots = ["rollscope.discovery", "rollscope.albedo.pullFolder", "files.exclude"];
    this.own(
      watcher,
      watcher.onDidCreate((uri) => note(uri, true)),
      watcher.onDidDelete((uri) => note(uri, true)),
      watcher.onDidChange((uri) => note(uri, false)),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.refresh()),
      vscode.workspace.onDidChangeConfiguration(
        (event) => affectsRoots.some((key) => event.affectsConfiguration(key)) && this.refresh(),
      ),
    );
  }

  private rescan(changed: Pick<Scope, "folder" | "deep">[]): Promise<void> {
    const places = uniqueBy(changed, ({ folder, deep }) => `${String(deep)} ${folder}`);
    if (places.length > MAX_SCOPES) return this.refresh();
    const scopes = roots().flatMap((root) =>
      places.filter(({ folder }) => contains(root.root, folder)).map((place) => ({ ...root, ...place })),
    );
    return this.scan(scopes, (run) =>
      scopes.some(({ folder, deep }) => (deep ? contains(folder, run.folder) : folder === run.folder)),
    );
  }

  /** One scan at a time, so that an older answer never replaces a newer one. */
  private scan(scopes: Scope[], isReplaced: (run: LocalRun) => boolean): Promise<void> {
    this.scanning = this.scanning
      .then(async () => {
        const found = await this.data.call("findRuns", { scopes });
        const kept = (this.runs ?? []).filter((run) => !isReplaced(run));
        if (found.length === 0 && kept.length === this.runs?.length) return;
        this.runs = [...kept, ...found].sort(newestFirst);
        this.changed();
      })
      .catch(this.messages.reportError);
    return this.scanning;
  }
}

/** Each workspace folder, and its pull folder, which may be excluded or lie outside. */
function roots(): Scope[] {
  return (vscode.workspace.workspaceFolders ?? []).flatMap((folder) => {
    const [root, pulled] = [folder.uri.fsPath, pullFolder(folder)];
    const whole = { root, folder: root, exclude: excludedGlobs(folder), deep: true };
    return pulled === root ? [whole] : [whole, { ...whole, root: pulled, folder: pulled }];
  });
}

export function contains(folder: string, path: string): boolean {
  const inside = relative(folder, path);
  return inside.split(sep)[0] !== ".." && !isAbsolute(inside);
}

function newestFirst(one: LocalRun, other: LocalRun): number {
  return (other.card.time ?? "").localeCompare(one.card.time ?? "") || one.path.localeCompare(other.path);
}
