import * as vscode from "vscode";
import { CancelledError } from "../lib/errors";

/** Backing out of any of these cancels the command. */

export async function pick<Item extends vscode.QuickPickItem>(
  items: Item[],
  options: vscode.QuickPickOptions,
): Promise<Item> {
  const picked = await vscode.window.showQuickPick(items, {
    matchOnDescription: true,
    ignoreFocusOut: true,
    ...options,
  });
  if (!picked) throw new CancelledError();
  return picked;
}

/** Asks only if there are several. */
export async function pickAmong<Item extends vscode.QuickPickItem>(
  items: [Item, ...Item[]],
  title: string,
): Promise<Item> {
  return items.length === 1 ? items[0] : pick(items, { title });
}

export async function browse(title: string, kind: "file" | "folder"): Promise<string> {
  const [uri] =
    (await vscode.window.showOpenDialog({
      title,
      canSelectFiles: kind === "file",
      canSelectFolders: kind === "folder",
    })) ?? [];
  if (!uri) throw new CancelledError();
  return uri.fsPath;
}
