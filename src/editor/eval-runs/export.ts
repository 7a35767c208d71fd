import { existsSync } from "node:fs";
import { extname, resolve } from "node:path";
import * as vscode from "vscode";
import { DEFAULT_GAP, describeExport, type ExportChoices, SUFFIXES } from "../../core/export/options";
import { CancelledError, UserError } from "../../lib/errors";
import { oneLine, plural } from "../../lib/text";
import type { App } from "../app";
import { assertTrusted } from "../job-runner";
import { freePath, portablePath, shownPath, taskFolderFor } from "../places";
import { pick } from "../questions";
import { saveTasks } from "../tasks/save";
import { openRun, reveal } from "./actions";
import { pickLocalRun } from "./pick";

const TITLE = "Export Rollouts";

const SHAPES: (vscode.QuickPickItem & { choices: ExportChoices })[] = [
  { label: "SFT", description: "a prompt and a completion for each reply", choices: { as: "sft" } },
  {
    label: "DPO",
    description: "chosen and rejected, at the first reply that differs",
    choices: { as: "dpo" },
  },
  {
    label: "Table",
    description: "a row for each rollout, as CSV, Parquet or Arrow",
    choices: { as: "table" },
  },
  {
    label: "SFT of the references",
    description: "they have no reasoning",
    choices: { as: "sft", include: ["references"], filter: "side:reference" },
  },
  {
    label: "Whole conversations",
    description: "with masks, which TRL ignores",
    choices: { as: "sft", conversations: true },
  },
];

/** `filter` is a query. */
export async function exportRollouts(app: App, target?: unknown, filter?: unknown): Promise<void> {
  const run = await pickLocalRun(app, target, TITLE);
  if (run) await exportFrom(app, [run.path], typeof filter === "string" ? filter : "");
}

/** It shows a preview before anything is written. */
export async function exportFrom(app: App, paths: string[], shown: string): Promise<void> {
  assertTrusted();
  const folder = taskFolderFor(paths[0] ?? "");
  const placeHolder =
    shown === ""
      ? `All rollouts of ${plural(paths.length, "run")}`
      : `The rollouts that match ${oneLine(shown)}`;
  const { choices: shape } = await pick(SHAPES, { title: TITLE, placeHolder });
  const choices: ExportChoices = {
    ...shape,
    filter: `${shown} ${shape.filter ?? ""}`.trim() || undefined,
    ...(shape.as === "sft" && { minScore: await askNumber("The least score. Leave it empty for any.", "") }),
    ...(shape.as === "dpo" && {
      minGap: await askNumber("The least gap between a pair's scores", String(DEFAULT_GAP)),
    }),
  };
  const preview = await app.jobs.runWithProgress("Previewing the export", "export", { ...choices, paths });
  const lines = describeExport(preview);
  if (preview.rows === 0) throw new UserError(`There is nothing to export. ${lines.slice(1).join(" ")}`);
  const detail = lines.join("\n");
  if (
    !(await vscode.window.showInformationMessage(
      `Export ${plural(preview.rows, "row")}?`,
      { modal: true, detail },
      "Export…",
    ))
  )
    return;
  const out = await askFile(folder, choices);
  const { rows } = await app.jobs.runWithProgress("Exporting", "export", { ...choices, paths, out });
  const definition = {
    command: "export",
    paths: paths.map((path) => portablePath(folder, path)),
    ...choices,
    out: portablePath(folder, out),
  };
  app.messages.inform(`${shownPath(out)} has ${plural(rows, "row")}.`, {
    Open: () =>
      choices.as === "table" ? reveal(app, vscode.Uri.file(out)) : openRun(app, vscode.Uri.file(out)),
    "Save as Task": () => saveTasks(app.data, folder, [{ name: `export ${shownPath(out)}`, definition }]),
  });
}

async function askNumber(prompt: string, value: string): Promise<number | undefined> {
  const typed = await vscode.window.showInputBox({
    title: TITLE,
    prompt,
    value,
    ignoreFocusOut: true,
    validateInput: (text) => (Number.isFinite(Number(text)) ? null : "Give a number, such as 0.5."),
  });
  if (typed === undefined) throw new CancelledError();
  return typed.trim() === "" ? undefined : Number(typed);
}

async function askFile(folder: vscode.WorkspaceFolder, { as }: ExportChoices): Promise<string> {
  const [root, suffixes] = [folder.uri.fsPath, SUFFIXES[as].map((suffix) => `.${suffix}`)];
  const typed = await vscode.window.showInputBox({
    title: TITLE,
    prompt: `The new file: ${suffixes.join(", ")}`,
    value: portablePath(folder, freePath(root, as, suffixes[0] ?? "")),
    ignoreFocusOut: true,
    validateInput: (text) =>
      !suffixes.includes(extname(text.trim()).toLowerCase())
        ? `It should end in ${suffixes.join(", ")}.`
        : existsSync(resolve(root, text.trim()))
          ? "It exists already."
          : null,
  });
  if (!typed) throw new CancelledError();
  return resolve(root, typed.trim());
}
