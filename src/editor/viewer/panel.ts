import * as vscode from "vscode";
import type { ListQuery } from "../../core/rollouts/attempt-list";
import type { ViewerActions } from "../../core/rollouts/viewer-api";
import type { Handlers, RpcReply, RpcRequest } from "../../lib/rpc";
import type { Session } from "../../worker/protocol";
import type { App } from "../app";
import { copyText, openOnWebsite, openRun, reveal } from "../eval-runs/actions";
import { exportRollouts } from "../eval-runs/export";
import { pullBeside } from "../eval-runs/pull";
import { pushRun } from "../eval-runs/push";
import { assertTrusted } from "../job-runner";
import { openPlace } from "../places";
import { Poll } from "../poll";
import { type Resource, setContext } from "../store";
import { connectView, loadView } from "../webview-page";
import { onShowRequest, shownRuns, takeShowRequest } from "./requests";
import { recordUri } from "./uris";

const POLL_MS = 2000;

let nextSession = 1;

/** One open viewer. It passes messages between its webview and the data worker, and follows the run's files. */
export class RunPanel implements vscode.Disposable {
  private readonly session: Session;
  private readonly owned: Resource[] = [];
  private readonly poll: Poll;
  private readonly announce: () => void;
  private isDisposed = false;

  constructor(
    private readonly app: App,
    panel: vscode.WebviewPanel,
    path: string,
  ) {
    this.session = { session: nextSession++, path };
    const shown = { path, filter: "" };
    shownRuns.set(panel, shown);
    setContext("hasOpenedRun", true);
    const ask = (request: RpcRequest): Promise<RpcReply> => {
      if (request.method === "listAttempts") shown.filter = (request.parameters as ListQuery).filter;
      return app.data.call("askRun", { ...this.session, request });
    };
    this.announce = connectView(panel, app.messages, this.actions(), ask);
    this.poll = new Poll(
      { everyMs: POLL_MS, settleMs: 500, view: panel, onError: app.messages.logError },
      async () => {
        if (await app.data.call("refreshRun", this.session)) this.announce();
      },
    );
    this.owned.push(
      this.poll,
      { dispose: () => shownRuns.delete(panel) },
      onShowRequest((requested) => requested === path && this.announce()),
      panel.onDidChangeViewState(this.poll.request),
    );
    // The run is opened and indexed while the page is still loading.
    ask({ id: 0, method: "getOverview", parameters: null }).catch(app.messages.logError);
    loadView(panel.webview, app.extensionUri, "run", "Eval run");
    void this.watchFolder();
  }

  dispose(): void {
    this.isDisposed = true;
    vscode.Disposable.from(...this.owned.splice(0)).dispose();
    this.app.data.call("closeRun", this.session).catch(this.app.messages.logError);
  }

  private async watchFolder(): Promise<void> {
    // If this is no run, the view says so.
    const run = await this.app.data.call("describeRun", this.session).catch(() => null);
    if (!run || this.isDisposed) return;
    const watcher = vscode.workspace.createFileSystemWatcher(
      new vscode.RelativePattern(vscode.Uri.file(run.folder), "*"),
    );
    const { request } = this.poll;
    this.owned.push(
      watcher,
      watcher.onDidCreate(request),
      watcher.onDidChange(request),
      watcher.onDidDelete(request),
    );
  }

  private actions(): Handlers<ViewerActions> {
    const { app } = this;
    const { path } = this.session;
    // The view has no place for these failures, so they become notifications.
    const guarded =
      <Parameters>(action: (parameters: Parameters) => Promise<unknown>) =>
      async (parameters: Parameters): Promise<void> => {
        await action(parameters).catch(app.messages.reportError);
      };
    return {
      openRecord: guarded(async ({ attempt, place, label }) =>
        vscode.window.showTextDocument(recordUri({ path, attempt, place }, label), {
          viewColumn: vscode.ViewColumn.Beside,
        }),
      ),
      openPlace: guarded((place) =>
        /\.gz$/i.test(place.file) ? reveal(app, vscode.Uri.file(place.file)) : openPlace(place),
      ),
      openRun: guarded((other) => openRun(app, other.path)),
      pullRun: guarded(async ({ id }) => {
        await pullBeside(app, id, await app.data.call("describeRun", { path }));
        // A new sibling changes none of this run's files.
        await app.data.call("closeRun", this.session);
        this.announce();
      }),
      pushRun: guarded(() => pushRun(app, path)),
      exportRollouts: guarded(({ filter }) => exportRollouts(app, path, filter)),
      setMark: guarded(async (change) => {
        assertTrusted();
        const roots = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
        await app.data.call("setMark", { ...this.session, ...change, roots });
        this.announce();
      }),
      warn: ({ message }) => app.messages.warn(message),
      openWebsite: guarded(() => openOnWebsite(app, path)),
      copyText: guarded(({ text }) => copyText(text)),
      takeShowRequest: () => takeShowRequest(path),
      reload: () => this.app.data.call("closeRun", this.session),
    };
  }
}
