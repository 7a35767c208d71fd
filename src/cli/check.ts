import { stat } from "node:fs/promises";
import { type Finding, formatFinding } from "../core/findings/finding";
import type { LocatedRun } from "../core/rollouts/run";
import { discoverRuns, locateRun } from "../core/rollouts/sources";
import { countWhere, uniqueBy } from "../lib/collections";
import { describeError, UserError } from "../lib/errors";
import { oneLine, plural } from "../lib/text";
import { displayPath, type Terminal } from "./terminal";

export interface CheckFlags {
  json?: boolean;
}

export async function check(terminal: Terminal, paths: string[], flags: CheckFlags): Promise<void> {
  const { signal, progress } = terminal.jobContext();
  const found: LocatedRun[] = [];
  for (const path of paths) {
    try {
      found.push(...(await runsAt(path)));
    } catch (error) {
      terminal.fail(describeError(error));
    }
  }

  const runs = uniqueBy(found, ({ path }) => path).sort((one, other) => one.path.localeCompare(other.path));
  const findings: Finding[] = [];
  for (const [done, run] of runs.entries()) {
    progress({ message: displayPath(run.path), fraction: done / runs.length });
    const reader = await run.open(signal);
    await reader.index();
    findings.push(...reader.overview().findings);
  }

  if (flags.json) terminal.printJson({ findings: findings.map(findingJson) });
  else
    for (const finding of findings)
      terminal.print(oneLine(formatFinding(finding, displayPath(finding.place.file))));
  const errors = countWhere(findings, ({ severity }) => severity === "error");
  terminal.note(
    `Checked ${plural(runs.length, "run")}: ${plural(errors, "error")}, ${plural(findings.length - errors, "warning")}.`,
  );
  if (errors > 0) process.exitCode = 1;
}

/** A gate that was pointed at nothing must not pass. */
async function runsAt(path: string): Promise<LocatedRun[]> {
  const runs = (await stat(path)).isDirectory() ? await discoverRuns(path) : [await locateRun(path)];
  if (runs.length === 0)
    throw new UserError(`${path} holds nothing that Rollscope can check. Check the path.`);
  return runs;
}

export function findingJson({ place, severity, code, message }: Finding): Record<string, unknown> {
  return { file: place.file, line: place.line, column: place.column, severity, code, message };
}
