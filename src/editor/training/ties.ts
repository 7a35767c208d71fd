import * as vscode from "vscode";
import type { LogLinkActions } from "../../core/link/views";
import type { TrainingRun } from "../../core/training/run";
import { fileToOpen } from "../../core/training/text-files";
import { UserError } from "../../lib/errors";
import { sharedDepth } from "../../lib/paths";
import type { Handlers } from "../../lib/rpc";
import { oneLine } from "../../lib/text";
import type { App } from "../app";
import { flash } from "../messages";
import { shownPath } from "../places";
import { browse, pick, pickAmong } from "../questions";
import { searchRoots } from "../settings";
import { runPathOf } from "../viewer/uris";

/** Manually ties a run's rollouts to its training log. */

const changed = new vscode.EventEmitter<void>();

export const onDidChangeTies = changed.event;

export const workspaceRoots = (): string[] => searchRoots().map(({ root }) => root);

/** `target` is the run, and `log` is the path of its log. Prompts for whichever is missing. */
export async function tieTrainingLog(
  app: Pick<App, "data" | "files" | "training">,
  target?: unknown,
  log?: unknown,
): Promise<void> {
  const path = givenRun(target) ?? (await pickRollouts(app, "Link a Training Log to…", ""));
  await tie(app, path, typeof log === "string" ? await logAt(app, log) : await pickLog(app, path));
}

export async function untieTrainingLog(app: Pick<App, "data" | "files">, target?: unknown): Promise<void> {
  const path = givenRun(target) ?? (await pickRollouts(app, "Unlink the Training Log from…", ""));
  if (!(await app.data.call("untieLog", { path })))
    throw new UserError(`${shownPath(path)} has no manually linked training log.`);
  changed.fire();
  flash("Unlinked");
}

export async function tieRollouts(
  app: Pick<App, "data" | "files">,
  log: TrainingRun,
  path?: string,
): Promise<void> {
  await tie(app, path ?? (await pickRollouts(app, `Link ${oneLine(log.name)} to…`, log.logs[0] ?? "")), log);
}

/** For the viewer of the run at `path`. */
export function logLinkActions(
  app: Pick<App, "data" | "files" | "training">,
  path: string,
): Handlers<LogLinkActions> {
  return {
    chartLog: (log) =>
      vscode.commands.executeCommand("rollscope.chartTrainingLog", log.path) as Promise<void>,
    tieLog: () => tieTrainingLog(app, path),
    untieLog: () => untieTrainingLog(app, path),
  };
}

async function tie({ data }: Pick<App, "data">, path: string, log: TrainingRun): Promise<void> {
  await data.call("tieLog", { path, log, roots: workspaceRoots() });
  changed.fire();
  flash("Linked");
}

/** The target's run, or else the run in the active viewer. */
export function givenRun(target: unknown): string | undefined {
  if (typeof target === "string") return target;
  if (target instanceof vscode.Uri) return runPathOf(target);
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const isViewer = input instanceof vscode.TabInputCustom && input.viewType.startsWith("rollscope.run");
  return isViewer ? runPathOf(input.uri) : undefined;
}

async function pickRollouts({ files }: Pick<App, "files">, title: string, near: string): Promise<string> {
  const runs = (await files.allRuns())
    .filter(({ card }) => card.steps !== null)
    .sort((one, other) => sharedDepth(other.path, near) - sharedDepth(one.path, near))
    .map(({ path, card }) => ({ label: oneLine(card.name), description: oneLine(shownPath(path)), path }));
  const { path } = await pick([...runs, { label: "Choose a folder…", path: null }], { title });
  return path ?? browse("Choose the rollouts folder", "folder");
}

async function pickLog(app: Pick<App, "data" | "training">, near: string): Promise<TrainingRun> {
  const logs = (await app.training.all())
    .map((run) => ({ run, file: fileToOpen(run.logs) ?? run.logs[0] ?? "" }))
    .filter(({ file }) => file !== "")
    .sort((one, other) => sharedDepth(other.file, near) - sharedDepth(one.file, near))
    .map(({ run, file }) => ({ label: oneLine(run.name), description: oneLine(shownPath(file)), run }));
  const { run } = await pick([...logs, { label: "Choose a file…", run: null }], {
    title: `Link ${oneLine(shownPath(near))} to a Training Log`,
  });
  return run ?? logAt(app, await browse("Choose the training log", "file"));
}

async function logAt({ data }: Pick<App, "data">, path: string): Promise<TrainingRun> {
  const runs = await data.call("trainingAt", { path, base: path });
  const [first, ...others] = runs.map((run) => ({ label: oneLine(run.name), run }));
  if (!first) throw new UserError(`${shownPath(path)} does not contain a training log.`);
  return (await pickAmong([first, ...others], "Choose the Training Run")).run;
}
