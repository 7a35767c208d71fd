import { basename, join } from "node:path";
import * as vscode from "vscode";
import { shortId } from "../../core/rollouts/wording";
import { contains } from "../../lib/paths";
import { oneLine, plural } from "../../lib/text";
import type { LocalRun } from "../../worker/protocol";
import type { App } from "../app";
import { runPathOf } from "../viewer/uris";
import { pickLocalRun } from "./pick";

const FORGETS =
  "The dashboard forgets a run after about ten days, so it may not be possible to pull it again.";

export async function deleteRun(app: App, target?: unknown): Promise<void> {
  const chosen = await pickLocalRun(app, target, "Delete Eval Run");
  if (!chosen) return;
  const run = await app.data.call("describeRun", { path: chosen.path });
  const loss = run.card.episodes ? "" : FORGETS;
  const paths = await pathsToDelete(run);
  const name = oneLine(`${run.card.name} (${shortId(run.card.id)})`);
  const folder = vscode.workspace.asRelativePath(run.folder);
  const files = `${plural(run.files.length, "file")} (${run.files.map((path) => basename(path)).join(", ")})`;
  const what = paths[0] === run.folder ? `The folder ${folder}, with its ${files},` : `${files} in ${folder}`;
  if (!(await confirm(`Delete the run ${name}?`, `${what} will go to the trash. ${loss}`, "Move to Trash")))
    return;
  try {
    while (paths[0] !== undefined) {
      await vscode.workspace.fs.delete(vscode.Uri.file(paths[0]), { recursive: true, useTrash: true });
      paths.shift();
    }
  } catch (error) {
    // Remote machines and some disks have no trash.
    app.messages.logError(error);
    if (
      !(await confirm(
        `The trash is not available here. Delete ${name} permanently?`,
        `This cannot be undone. ${loss}`,
        "Delete Permanently",
      ))
    )
      return;
    for (const path of paths) await vscode.workspace.fs.delete(vscode.Uri.file(path), { recursive: true });
  } finally {
    await app.files.rescanFolders([run.folder]);
  }
  await closeViewers([run.path, ...run.files]);
}

async function closeViewers(paths: string[]): Promise<void> {
  const { tabGroups } = vscode.window;
  const showsRun = ({ input }: vscode.Tab): boolean =>
    input instanceof vscode.TabInputCustom && paths.includes(runPathOf(input.uri));
  await tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs).filter(showsRun));
}

/** The whole folder only if it holds nothing but the run: people keep notes and scripts beside their data. */
async function pathsToDelete({ folder, files }: LocalRun): Promise<string[]> {
  const all = (await vscode.workspace.fs.readDirectory(vscode.Uri.file(folder))).map(([name]) =>
    join(folder, name),
  );
  const ours = all.filter(
    (path) => files.includes(path) || /\.(jsonl?|txt)\.part$|[\\/]\.rollscope-lock$/.test(path),
  );
  const holdsWorkspace = vscode.workspace.workspaceFolders?.some(({ uri }) => contains(folder, uri.fsPath));
  return ours.length === all.length && !holdsWorkspace ? [folder] : [...files];
}

async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, action)) === action;
}
