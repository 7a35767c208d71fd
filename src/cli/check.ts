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
  strict?: boolean;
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
  const partial: string[] = [];
  for (const [done, run] of runs.entries()) {
    progress({ message: displayPath(run.path), fraction: done / runs.length });
    const checked = await run.check(signal);
    findings.push(...checked.findings);
    if (checked.isPartial) partial.push(run.path);
  }

  if (flags.json) terminal.printJson({ findings: findings.map(findingJson), unaudited: partial });
  else
    for (const finding of findings)
      terminal.print(oneLine(formatFinding(finding, displayPath(finding.place.file))));
  const errors = countWhere(findings, ({ severity }) => severity === "error");
  terminal.note(
    `Checked ${plural(runs.length, "run")}: ${plural(errors, "error")}, ${plural(findings.length - errors, "warning")}.`,
  );
  if (partial[0] !== undefined)
    terminal.note(
      `${plural(partial.length, "run")} had too few whole files to audit, such as ${displayPath(partial[0])}.`,
    );
  if (errors > 0 || (flags.strict && findings.length + partial.length > 0)) process.exitCode = 1;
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
