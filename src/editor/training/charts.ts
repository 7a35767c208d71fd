import * as vscode from "vscode";
import type { TrainingActions } from "../../core/training/views";
import type { App } from "../app";
import { flash } from "../messages";
import { fileName } from "../places";
import { Poll } from "../poll";
import { configuredHealthLimits } from "../settings";
import { showView } from "../view";

const POLL_MS = 1000;

export function openCharts({ panels }: App, { preserveFocus }: { preserveFocus: boolean }): void {
  panels.charts.show("Training Charts", { preserveFocus });
}

/** The charts follow the ticked runs. */
export function showCharts(app: App, panel: vscode.WebviewPanel): void {
  const { training, data, messages } = app;
  const view = showView<TrainingActions>(app, panel, {
    bundle: "training",
    title: "Training charts",
    actions: {
      getColours: () => training.colours,
      save: ({ name, content, encoding }) => save(name, Buffer.from(content, encoding)),
    },
    ask: async (request) =>
      data.call("askTraining", { runs: await training.ticked(), limits: configuredHealthLimits(), request }),
  });
  let identity = "";
  const poll = new Poll({ everyMs: POLL_MS, view: panel, onError: messages.logError }, async () => {
    await training.follow();
    const files = await data.call("trainingIdentity", { runs: await training.ticked() });
    const now = JSON.stringify([files, training.colours, configuredHealthLimits()]);
    if (now !== identity) view.announce();
    identity = now;
  });
  view.own(poll, training.onDidChange(poll.request));
}

/** Through the editor's file system, since a remote window's dialog can choose a file on the user's own machine. */
async function save(name: string, bytes: Buffer): Promise<void> {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  const uri = await vscode.window.showSaveDialog({
    defaultUri: folder && vscode.Uri.joinPath(folder, fileName(name)),
  });
  if (!uri) return;
  const temporary = uri.with({ path: `${uri.path}.${Date.now()}.tmp` });
  try {
    await vscode.workspace.fs.writeFile(temporary, bytes);
    await vscode.workspace.fs.rename(temporary, uri, { overwrite: true });
  } catch (error) {
    await vscode.workspace.fs.delete(temporary).then(undefined, () => undefined);
    throw error;
  }
  flash("Saved");
}
