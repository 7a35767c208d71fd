import { describeCheck } from "../core/analysis/gate-wording";
import { checkJob, type CheckResult } from "../core/check";
import { checkJson, describeChecked } from "../core/check-json";
import { GATES_FILE } from "../core/eval-gates/model";
import { countErrors } from "../core/findings/finding";
import type { CheckedRun } from "../core/training/check";
import { describeGaps, unloggedKey } from "../core/training/wording";
import { groupBy } from "../lib/collections";
import { UsageError } from "../lib/errors";
import { displayPath } from "../lib/paths";
import { oneLine, plural } from "../lib/text";
import { limitsFrom, signalsFrom } from "./arguments";
import { findingLine, type Terminal } from "./terminal";

export interface CheckFlags {
  json?: boolean;
  strict?: boolean;
  require?: string[];
  limit?: string[];
  signal?: string[];
}

const REQUIRABLE = ["g2", "packaging", "evals"];

export async function check(terminal: Terminal, paths: string[], flags: CheckFlags): Promise<void> {
  const unknown = flags.require?.find((gate) => !REQUIRABLE.includes(gate));
  if (unknown !== undefined)
    throw new UsageError(`--require ${unknown} is not a known gate. Use g2, packaging or evals.`);
  const failures: string[] = [];
  const fail = (message: string): void => {
    failures.push(message);
    terminal.fail(message);
  };
  const signals = signalsFrom(flags.signal);
  const result = await checkJob(
    { paths, limits: limitsFrom(flags.limit), signals, onUnreadable: fail },
    terminal.jobContext(),
  );
  const { findings, gates, trainingRuns } = result;
  for (const key of new Set(Object.values(signals).flat()))
    if (trainingRuns.length > 0 && !trainingRuns.some(({ namedKeys }) => namedKeys.includes(key)))
      fail(unloggedKey("--signal", key));
  const incomplete = [...result.partial, ...result.unfinished, ...result.sourceless];
  const evalGates = result.evalGates.flatMap((file) => file.gates);
  if (!flags.json) for (const finding of findings) terminal.print(findingLine(finding));
  for (const { name, checks, notes } of evalGates) {
    const passed = checks.filter(({ outcome }) => outcome === "pass").map(describeCheck);
    for (const text of [...passed, ...notes]) terminal.note(oneLine(`Gate "${name}". ${text}`));
  }
  const errors = countErrors(findings);
  terminal.note(
    `Checked ${describeChecked(result)}: ${plural(errors + failures.length, "error")}, ${plural(findings.length - errors, "warning")}.`,
  );
  noteGaps(terminal, result);

  for (const required of flags.require ?? []) {
    if (required === "evals") {
      if (evalGates.length === 0)
        fail(`--require evals found no gate. Add a ${GATES_FILE}, or pass the folder that contains one.`);
    } else if (!gates.some(({ gate, passes, isStandard }) => gate === required && passes && isStandard))
      fail(`--require ${required} found no result of that gate that passes with the standard thresholds.`);
  }
  if (flags.json) terminal.printJson(checkJson(result, failures));
  if (errors > 0 || (flags.strict && findings.length + incomplete.length > 0)) process.exitCode = 1;
}

function noteGaps(terminal: Terminal, { trainingRuns, partial, unfinished, sourceless }: CheckResult): void {
  for (const { name, remarks } of trainingRuns)
    for (const remark of remarks) terminal.note(`Note on ${name}: ${remark}`);
  for (const alike of groupBy(trainingRuns, (run) => describeGaps(run).join()).values()) {
    const names = alike.length > 3 ? plural(alike.length, "run") : alike.map(({ name }) => name).join(", ");
    for (const gap of describeGaps(alike[0] as CheckedRun, ` in ${names}`)) terminal.note(gap);
  }
  if (partial[0] !== undefined)
    terminal.note(
      `${plural(partial.length, "run")} had too few complete files to audit, such as ${displayPath(partial[0])}.`,
    );
  for (const message of unfinished) terminal.note(oneLine(message));
  for (const path of sourceless)
    terminal.note(`${displayPath(path)} was not checked against its source, which is not available locally.`);
}
