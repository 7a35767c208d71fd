import * as vscode from "vscode";
import { DataWorker } from "./data-worker";
import { Dashboard } from "./eval-runs/dashboard";
import { RunFilter } from "./eval-runs/filter";
import { PrimeKey } from "./eval-runs/prime-key";
import { announceVerdict } from "./eval-runs/pull";
import { EvalRunsTree } from "./eval-runs/tree";
import { Watches } from "./eval-runs/watches";
import { Answers } from "./gates/answers";
import { Experiments } from "./gates/experiments";
import { Reports } from "./gates/reports";
import { GatesTree } from "./gates/tree";
import { JobRunner } from "./job-runner";
import { Messages } from "./messages";
import { LanguageServer } from "./problems/language-server";
import { TaskSets } from "./task-sets/sets";
import { TaskSetsTree } from "./task-sets/tree";
import { Tasks } from "./tasks/tasks";
import { TrainingCharts } from "./training/charts";
import { TrainingRuns } from "./training/runs";
import { TrainingTree } from "./training/tree";
import { WorkspaceFiles } from "./workspace-files";

/** The extension's long-lived parts, which every command receives. */
export interface App {
  extensionUri: vscode.Uri;
  /** The extension's own folder among the user's data. */
  storageUri: vscode.Uri;
  messages: Messages;
  jobs: JobRunner;
  data: DataWorker;
  files: WorkspaceFiles;
  dashboard: Dashboard;
  watches: Watches;
  filter: RunFilter;
  primeKey: PrimeKey;
  tasks: Tasks;
  experiments: Experiments;
  answers: Answers;
  reports: Reports;
  training: TrainingRuns;
  charts: TrainingCharts;
  taskSets: TaskSets;
  languageServer: LanguageServer;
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
  const primeKey = new PrimeKey(context.secrets);
  const tasks = own(new Tasks(workspaceState, { jobs, primeKey }, files, messages));
  const experiments = own(new Experiments(workspaceState, files, tasks, data, messages));
  const answers = new Answers(workspaceState);
  const reports = own(new Reports(extensionUri, experiments, messages));
  const training = own(new TrainingRuns(workspaceState, files, data));
  const charts = own(new TrainingCharts(extensionUri, training, data, messages));
  const taskSets = own(new TaskSets(files, data));
  const languageServer = own(
    new LanguageServer(context.asAbsolutePath("dist/language-client.cjs"), jobs.cliPath, files, messages),
  );
  const app: App = {
    extensionUri,
    storageUri: context.globalStorageUri,
    messages,
    jobs,
    data,
    files,
    dashboard,
    watches,
    filter,
    primeKey,
    tasks,
    experiments,
    answers,
    reports,
    training,
    charts,
    taskSets,
    languageServer,
  };
  own(new TrainingTree(training, data, messages, () => charts.show({ preserveFocus: true })));
  own(new GatesTree(experiments));
  own(new TaskSetsTree(taskSets, data));
  own(new EvalRunsTree(app));
  watches.deliverOwed();
  return app;
}
