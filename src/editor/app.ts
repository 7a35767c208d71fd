import * as vscode from "vscode";
import { DataWorker } from "./data-worker";
import { Dashboard } from "./eval-runs/dashboard";
import { RunFilter } from "./eval-runs/filter";
import { announceVerdict } from "./eval-runs/pull";
import { EvalRunsTree } from "./eval-runs/tree";
import { Watches } from "./eval-runs/watches";
import { WorkspaceFiles } from "./workspace-files";
import { JobRunner } from "./job-runner";
import { Messages } from "./messages";

/** The extension's long-lived parts, which every command receives. */
export interface App {
  extensionUri: vscode.Uri;
  messages: Messages;
  jobs: JobRunner;
  data: DataWorker;
  files: WorkspaceFiles;
  dashboard: Dashboard;
  watches: Watches;
  filter: RunFilter;
}

export function createApp(context: vscode.ExtensionContext): App {
  const own = <Part extends vscode.Disposable>(part: Part): Part => {
    // Newest first, so that nothing outlives what it depends on.
    context.subscriptions.unshift(part);
    return part;
  };
  const { workspaceState, extensionUri } = context;
  const messages = own(new Messages());
  const jobs = own(new JobRunner(context.asAbsolutePath("dist/cli.js"), messages));
  const data = own(new DataWorker(context.asAbsolutePath("dist/data-worker.js"), messages));
  const files = own(new WorkspaceFiles(data, messages));
  const dashboard = own(new Dashboard(workspaceState, jobs, data, messages));
  const watches = own(
    new Watches(workspaceState, dashboard, messages, (card, out) => announceVerdict(app, card, out)),
  );
  const filter = own(new RunFilter(workspaceState));
  const app: App = { extensionUri, messages, jobs, data, files, dashboard, watches, filter };
  own(new EvalRunsTree(app));
  watches.deliverOwed();
  return app;
}
