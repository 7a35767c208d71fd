import * as vscode from "vscode";
import { CancelledError, UserError } from "../../lib/errors";
import { oneLine } from "../../lib/text";
import type { App } from "../app";
import { shownPath } from "../places";
import { TrainingRow } from "./tree";

/** A row is added to the charts. Files and folders replace what is on them. */
export async function chartTrainingLog(
  { training, charts }: App,
  target?: unknown,
  selected?: unknown,
): Promise<void> {
  const paths = [Array.isArray(selected) && selected.length > 0 ? selected : target]
    .flat()
    .flatMap((one: unknown) => (one instanceof vscode.Uri ? one.fsPath : typeof one === "string" ? one : []));
  const ids =
    target instanceof TrainingRow
      ? [...Object.keys(training.colours), ...target.runs.map(({ id }) => id)]
      : [];
  for (const path of paths) ids.push(...(await training.idsAt(path)));
  await training.setTicked(target === undefined ? await pickRuns(training) : ids);
  charts.show({ preserveFocus: target instanceof TrainingRow });
}

async function pickRuns(training: App["training"]): Promise<string[]> {
  const [runs, active] = [await training.all(), vscode.window.activeTextEditor?.document.uri.fsPath];
  const isActive = ({ logs, variant }: (typeof runs)[number]): boolean =>
    active !== undefined && (logs.includes(active) || variant?.manifest === active);
  if (runs.some(isActive)) return runs.filter(isActive).map(({ id }) => id);
  if (runs.length === 0) {
    const [uri] =
      (await vscode.window.showOpenDialog({
        title: "No training log was found in the workspace. Choose one",
      })) ?? [];
    if (!uri) throw new CancelledError();
    return training.idsAt(uri.fsPath);
  }
  const items = runs.map(({ id, name, logs }) => ({
    id,
    label: oneLine(name),
    description: oneLine(shownPath(logs[0] ?? "")),
    picked: Object.hasOwn(training.colours, id),
  }));
  const picked = await vscode.window.showQuickPick(items, {
    title: "Chart Training Runs",
    canPickMany: true,
    matchOnDescription: true,
  });
  if (!picked) throw new CancelledError();
  return picked.map(({ id }) => id);
}

export async function openTrainingFile({ training }: App, target?: unknown): Promise<void> {
  const files = (await training.all())
    .flatMap(({ logs }) => logs)
    .map((path) => ({ label: oneLine(shownPath(path)), path }));
  if (files.length === 0 && !(target instanceof TrainingRow))
    throw new UserError("There is no training log in this workspace.");
  const file =
    target instanceof TrainingRow
      ? target.file
      : (await vscode.window.showQuickPick(files, { title: "Open Training Log" }))?.path;
  if (file !== undefined) await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(file));
}

export function untickTrainingRuns({ training }: App): Promise<void> {
  return training.setTicked([]);
}

export function refreshTrainingRuns({ files }: App): Promise<void> {
  return files.refresh();
}
