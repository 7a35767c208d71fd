import { basename } from "node:path";
import * as vscode from "vscode";
import type { Experiment, ReportApi } from "../../core/replay/results/experiment";
import type { Handlers } from "../../lib/rpc";
import { oneLine } from "../../lib/text";
import type { Messages } from "../messages";
import { openPlace, shownPath } from "../places";
import { Store } from "../store";
import { connectView, loadView } from "../webview-page";
import type { Experiments } from "./experiments";

const VIEW_TYPE = "rollscope.gateReport";

/** The open gate reports, one for each experiment. They follow its files, and come back after a reload. */
export class Reports extends Store {
  private readonly panels = new Map<string, vscode.WebviewPanel>();

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly experiments: Experiments,
    private readonly messages: Messages,
  ) {
    super();
    this.own(
      vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
        deserializeWebviewPanel: (panel, state: { experiment?: unknown } | undefined) =>
          Promise.resolve(this.attach(panel, String(state?.experiment))),
      }),
    );
  }

  open({ id, folder }: Experiment): void {
    const existing = this.panels.get(id);
    if (existing) return existing.reveal();
    const title = `Gates: ${oneLine(basename(folder))}`;
    this.attach(
      vscode.window.createWebviewPanel(VIEW_TYPE, title, vscode.ViewColumn.Active, {
        enableFindWidget: true,
      }),
      id,
    );
  }

  private attach(panel: vscode.WebviewPanel, id: string): void {
    const handlers: Handlers<ReportApi> = {
      getReport: async () => {
        const experiment = (await this.experiments.all()).find((candidate) => candidate.id === id);
        return experiment ? { name: shownPath(experiment.folder), experiment } : null;
      },
      openPlace: (place) => openPlace(place).catch(this.messages.reportError),
      runNextStep: () => void vscode.commands.executeCommand("rollscope.runNextStep", id),
    };
    const listener = this.experiments.onDidChange(connectView(panel, this.messages, handlers));
    panel.onDidDispose(() => {
      listener.dispose();
      if (this.panels.get(id) === panel) this.panels.delete(id);
    });
    this.panels.set(id, panel);
    loadView(panel.webview, this.extensionUri, "gates", "Gate report");
  }
}
