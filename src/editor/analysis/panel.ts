import * as vscode from "vscode";
import type { AnalysisActions } from "../../core/analysis/api";
import type { Handlers } from "../../lib/rpc";
import type { RunFiles } from "../../worker/protocol";
import type { App } from "../app";
import { exportFrom } from "../eval-runs/export";
import { showInViewer } from "../viewer/requests";
import { connectView, loadView } from "../webview-page";

const VIEW_TYPE = "rollscope.analysis";
const TITLE = "All Runs";

let open: vscode.WebviewPanel | undefined;

export function analyzeRuns(app: App): void {
  if (open) open.reveal();
  else
    attach(
      app,
      vscode.window.createWebviewPanel(VIEW_TYPE, TITLE, vscode.ViewColumn.Active, {
        enableFindWidget: true,
      }),
    );
}

export function registerAnalysis(app: App): vscode.Disposable {
  return vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
    deserializeWebviewPanel: (panel) => Promise.resolve(attach(app, panel)),
  });
}

function attach(app: App, panel: vscode.WebviewPanel): void {
  const { data, messages } = app;
  open?.dispose();
  open = panel;
  const announce = connectView(panel, messages, actionsOf(app), async (request) =>
    data.call("askAnalysis", { ...(await runFiles(app)), request }),
  );
  // Only when it is turned to: a run that is still being written would otherwise start every search over.
  panel.onDidChangeViewState(() => {
    if (!panel.active) return;
    runFiles(app)
      .then(async (runs) => (await data.call("refreshAnalysis", runs)) && announce())
      .catch(messages.logError);
  });
  panel.onDidDispose(() => {
    open = undefined;
    data.call("closeAnalysis", null).catch(messages.logError);
  });
  loadView(panel.webview, app.extensionUri, "analysis", TITLE);
}

/** Without exports, whose rows would be found a second time. */
async function runFiles({ files }: App): Promise<RunFiles> {
  const runs = (await files.allRuns()).filter(({ card }) => !card.episodes?.isDataset);
  return { paths: runs.map(({ path }) => path), files: runs.flatMap((run) => run.files) };
}

function actionsOf(app: App): Handlers<AnalysisActions> {
  const { reportError } = app.messages;
  return {
    async show({ targets }) {
      const columns = targets.length > 1 ? [vscode.ViewColumn.One, vscode.ViewColumn.Two] : [];
      for (const [at, target] of targets.entries())
        await showInViewer(app, target, columns[at] ?? vscode.ViewColumn.Active).catch(reportError);
    },
    exportRollouts: async ({ filter }) =>
      exportFrom(app, (await runFiles(app)).paths, filter).catch(reportError),
  };
}
