import * as vscode from "vscode";
import type { ReportActions, ReportPages } from "../../core/replay/results/experiment";
import { answer, type Handlers } from "../../lib/rpc";
import type { App } from "../app";
import { shownPath } from "../places";
import { showView } from "../view";

/** The report follows the files of the experiment with that id. */
export function showGateReport(app: App, panel: vscode.WebviewPanel, id: string): void {
  const pages: Handlers<ReportPages> = {
    async getReport() {
      const experiment = (await app.experiments.all()).find((candidate) => candidate.id === id);
      return experiment ? { name: shownPath(experiment.folder), experiment } : null;
    },
  };
  const view = showView<ReportActions>(app, panel, {
    bundle: "gates",
    title: "Gate report",
    key: id,
    actions: { runNextStep: () => void vscode.commands.executeCommand("rollscope.runNextStep", id) },
    ask: (request) => answer(pages, request, app.messages.logError),
  });
  view.own(app.experiments.onDidChange(view.announce));
}
