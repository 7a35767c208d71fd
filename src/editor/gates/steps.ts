import { dirname, join } from "node:path";
import * as vscode from "vscode";
import type { Experiment, Step } from "../../core/replay/results/experiment";
import { STEPS } from "../../core/replay/results/wording";
import { contains } from "../../lib/paths";
import { joinParts, oneLine } from "../../lib/text";
import type { App } from "../app";
import type { Actions } from "../messages";
import { freePath, portablePath, shownPath, taskFolderFor } from "../places";
import { type Definition, spendsAttempt } from "../tasks/definition";
import { saveTasks } from "../tasks/save";
import type { TaskOutcome } from "../tasks/terminal";
import { openGateReport, targetedExperiment } from "./actions";
import { pickAmong } from "../questions";

/** What the four replay commands share: where results go, running as a task, and saying how it went. */

export interface PlannedStep {
  name: string;
  command: string;
  flags?: Definition;
  /** Absolute. In the task they are relative, where they lie in its folder. */
  paths: Record<string, string | string[] | null>;
  /** The result's name, without its suffix. */
  result: string;
  /** What to offer afterwards, where the results alone would not tell. */
  next?: Step;
}

/** Runs the steps one after another, up to the first that fails. `near` is a file of the experiment. */
export async function runSteps(
  app: App,
  near: string,
  experiment: Experiment | undefined,
  steps: PlannedStep[],
): Promise<void> {
  const folder = taskFolderFor(near);
  const root = folder.uri.fsPath;
  const results = resultsFolder(root, near, experiment);
  await vscode.workspace.fs.createDirectory(vscode.Uri.file(results));
  const portable = (path: string): string => portablePath(folder, path);

  const ran: (TaskOutcome & { name: string; out: string })[] = [];
  for (const { name, command, flags, paths, result } of steps) {
    // Gates that are run again replace their result, after asking. A score never takes another's name.
    const out =
      command === "replay score" ? freePath(results, result, ".json") : join(results, `${result}.json`);
    const given = Object.entries({ ...paths, out }).flatMap(
      ([key, path]: [string, string | string[] | null]) =>
        path ? [[key, Array.isArray(path) ? path.map(portable) : portable(path)] as const] : [],
    );
    const outcome = await app.tasks.run(name, { command, ...flags, ...Object.fromEntries(given) }, folder);
    ran.push({ ...outcome, name, out });
    if (outcome.exitCode !== 0) break;
  }
  const last = ran.at(-1);
  if (!last) return;
  const save: Actions = {
    [ran.length > 1 ? "Save as Tasks" : "Save as Task"]: () => saveTasks(app.data, folder, ran),
  };
  if (last.isCancelled) return app.messages.inform(last.error ?? "Cancelled.", save);
  if (last.exitCode !== 0) return app.messages.warn(last.error ?? `${last.name} failed.`, save);

  const [headline = ""] = last.report.split("\n");
  const updated = await targetedExperiment(app, last.out);
  const outcome =
    ran.length > 1
      ? `Scored ${ran.length} checkpoints. ${updated?.dev[0]?.name ?? "None"} leads on dev.`
      : headline;
  const where = `See ${portable(ran.length > 1 ? results : last.out)}.`;
  const message = joinParts(
    [outcome, spendsAttempt(last.definition) && "The attempt is now spent.", where],
    " ",
  );
  const next = steps.at(-1)?.next ?? updated?.next;
  const hasFailed = headline.includes(": FAIL");
  const actions: Actions = {
    ...(next && { [STEPS[next].title]: () => vscode.commands.executeCommand(STEPS[next].command, last.out) }),
    ...(hasFailed && {
      "Show Problems": () => vscode.commands.executeCommand("workbench.actions.view.problems"),
    }),
    "Open Report": () => openGateReport(app, last.out),
    ...save,
  };
  app.messages[hasFailed ? "warn" : "inform"](message, actions);
}

/** Beside the experiment's earlier results, or else in `out` beside the dataset's folder. */
function resultsFolder(root: string, near: string, experiment: Experiment | undefined): string {
  const [earlier] = [
    ...(experiment?.dev ?? []),
    ...(experiment?.attempts.map(({ score }) => score) ?? []),
  ].flatMap((score) => score?.files ?? []);
  if (earlier !== undefined) return dirname(earlier);
  const beside = dirname(dirname(near));
  return join(contains(root, beside) ? beside : root, "out");
}

/** Null for the standard ones. This decides what a verdict means, so the answer is never remembered. */
export async function askThresholds({ thresholdFiles }: Experiment): Promise<string | null> {
  const own = thresholdFiles.map((path) => ({ label: oneLine(shownPath(path)), path }));
  return (
    await pickAmong<{ label: string; path: string | null }>(
      [{ label: "The standard thresholds", path: null }, ...own],
      "Choose the thresholds",
    )
  ).path;
}

/** A selection is a copy of a dev summary, so any copy of the right one will do. */
export function selectionFor(
  { dev, packageDev, chosen }: Experiment,
  checkpointSha256: string,
): string | null {
  if (chosen?.checkpointSha256 === checkpointSha256 && chosen.selectionFile !== null)
    return chosen.selectionFile;
  return (
    [...dev, ...packageDev]
      .find(({ summary }) => summary.checkpoint_sha256 === checkpointSha256)
      ?.files.at(-1) ?? null
  );
}
