import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as vscode from "vscode";
import { joinParts, printable } from "../../lib/text";
import { inert } from "../messages";
import { confirm } from "../questions";
import { type Definition, text } from "./definition";

/** What the editor asks before it runs a task. */

/** Gives the task to run, or null. Details cannot be had afterwards, so this is the moment to offer them. */
export async function confirmSpending(
  definition: Definition,
  trial: { exitCode: number; report: string },
): Promise<Definition | null> {
  const [out, split] = [text(definition.out), String(definition.split)];
  const [plain, detailed] = [
    trial.exitCode === 0 ? "Score" : "Score Anyway",
    "Score and Keep Each Request's Gain",
  ];
  const [soundness = "", , ...warnings] = trial.report.trim().split("\n");
  const drafter = joinParts([text(definition.adapter), text(definition.packageRoot)], ", packaged as ");
  const mayKeepDetails = out !== null && definition.details === undefined;
  const detail = [
    `${drafter} will be scored. Once its result is written, this split cannot be scored again.`,
    soundness,
    ...warnings,
    ...(mayKeepDetails
      ? ["Without each request's gain, G2 cannot name the worst request, and it cannot be had later."]
      : []),
    ["baseline", "k2", "native", "selection", "out"]
      .map((key) => `${key}: ${text(definition[key]) ?? ""}`)
      .join("\n"),
  ].join("\n\n");
  // Enter takes the first, which must lose nothing.
  const offers = mayKeepDetails ? [detailed, plain] : [plain];
  const answer = await vscode.window.showWarningMessage(
    inert(`Spend the one attempt at ${split}?`),
    { modal: true, detail: printable(detail) },
    ...offers,
  );
  if (answer === detailed)
    return { ...definition, details: `${out?.replace(/\.json$/i, "") ?? ""}.details.json` };
  return answer === undefined ? null : definition;
}

/** A result is never overwritten, so a saved task could otherwise run only once. After a no, the command refuses. */
export async function setEarlierResultsAside(definition: Definition, cwd: string): Promise<void> {
  const out =
    String(definition.command).startsWith("replay ") && !definition.dryRun ? text(definition.out) : null;
  const earlier = [out, out && text(definition.details)].flatMap((name) =>
    name && existsSync(resolve(cwd, name)) ? [name] : [],
  );
  if (earlier.length === 0) return;
  const detail =
    "A result is never overwritten. The earlier one can be kept beside it, with the time and .bak added to its name.";
  const question = `${earlier.join(" and ")}: there is a result already.`;
  if (!(await confirm(question, detail, "Set Aside and Run"))) return;
  const stamp = new Date().toISOString().replace(/[-:]|\..*/g, "");
  for (const path of earlier.map((name) => resolve(cwd, name)))
    await vscode.workspace.fs.rename(vscode.Uri.file(path), vscode.Uri.file(`${path}.${stamp}.bak`));
}
