import * as vscode from "vscode";
import type { TrainingActions } from "../../core/training/views";
import type { Handlers } from "../../lib/rpc";
import type { DataWorker } from "../data-worker";
import { copyText } from "../eval-runs/actions";
import type { Messages } from "../messages";
import { openPlace } from "../places";
import { Poll } from "../poll";
import { configuredHealthLimits } from "../settings";
import { Store } from "../store";
import { connectView, loadView } from "../webview-page";
import type { TrainingRuns } from "./runs";

const VIEW_TYPE = "rollscope.trainingCharts";
const POLL_MS = 1000;

/** The one panel of charts, which shows the ticked runs. */
export class TrainingCharts extends Store {
  private panel: vscode.WebviewPanel | null = null;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly runs: TrainingRuns,
    private readonly data: DataWorker,
    private readonly messages: Messages,
  ) {
    super();
    this.own(
      vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
        deserializeWebviewPanel: (panel) => Promise.resolve(this.attach(panel)),
      }),
    );
  }

  show({ preserveFocus }: { preserveFocus: boolean }): void {
    if (this.panel) this.panel.reveal(undefined, preserveFocus);
    else
      this.attach(
        vscode.window.createWebviewPanel(VIEW_TYPE, "Training Charts", {
          viewColumn: vscode.ViewColumn.Active,
          preserveFocus,
        }),
      );
  }

  private attach(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    const announce = connectView(panel, this.messages, this.actions(), async (request) =>
      this.data.call("askTraining", {
        runs: await this.runs.ticked(),
        limits: configuredHealthLimits(),
        request,
      }),
    );
    let identity = "";
    const poll = new Poll({ everyMs: POLL_MS, view: panel, onError: this.messages.logError }, async () => {
      await this.runs.follow();
      const files = await this.data.call("trainingIdentity", { runs: await this.runs.ticked() });
      const now = JSON.stringify([files, this.runs.colours, configuredHealthLimits()]);
      if (now !== identity) announce();
      identity = now;
    });
    const listener = this.runs.onDidChange(poll.request);
    panel.onDidDispose(() => {
      poll.dispose();
      listener.dispose();
      if (this.panel === panel) this.panel = null;
    });
    loadView(panel.webview, this.extensionUri, "training", "Training charts");
  }

  private actions(): Handlers<TrainingActions> {
    const { reportError } = this.messages;
    return {
      getColours: () => this.runs.colours,
      openPlace: (place) => openPlace(place).catch(reportError),
      copyText: ({ text }) => copyText(text),
      save: ({ name, content, encoding }) => save(name, Buffer.from(content, encoding)).catch(reportError),
    };
  }
}

async function save(name: string, bytes: Buffer): Promise<void> {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  const uri = await vscode.window.showSaveDialog({
    defaultUri: folder && vscode.Uri.joinPath(folder, name.replace(/[^\p{L}\p{N}._-]+/gu, "-")),
  });
  if (!uri) return;
  const temporary = uri.with({ path: `${uri.path}.${Date.now()}.tmp` });
  await vscode.workspace.fs.writeFile(temporary, bytes);
  await vscode.workspace.fs.rename(temporary, uri, { overwrite: true });
  vscode.window.setStatusBarMessage("$(check) Saved", 3000);
}
