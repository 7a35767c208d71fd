import { stat } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { discover, type Discovered } from "../core/discovery";
import { type Finding, formatFinding } from "../core/findings/finding";
import { readReplayFiles, readResultsBeside } from "../core/replay/results/files";
import { replayFindings } from "../core/replay/results/findings";
import { viewGate } from "../core/replay/results/gate-view";
import { findMarksFiles, readMarks } from "../core/rollouts/marks";
import { locateRun } from "../core/rollouts/sources";
import { findTaskSetFiles } from "../core/seta/find";
import { checkRuns } from "../core/training/check";
import { LogReader } from "../core/training/log/reader";
import { LogStore } from "../core/training/log/store";
import { runsOf } from "../core/training/runs";
import { sourcesAt } from "../core/training/sources";
import { countWhere, groupBy, uniqueBy } from "../lib/collections";
import { describeError, UsageError, UserError } from "../lib/errors";
import { joinParts, oneLine, plural } from "../lib/text";
import { limitsFrom } from "./arguments";
import { displayPath, findingJson, type Terminal } from "./terminal";

export interface CheckFlags {
  json?: boolean;
  strict?: boolean;
  require?: string[];
  limit?: string[];
}

export async function check(terminal: Terminal, paths: string[], flags: CheckFlags): Promise<void> {
  const { signal, progress } = terminal.jobContext();
  const unknown = flags.require?.find((gate) => gate !== "g2" && gate !== "packaging");
  if (unknown !== undefined) throw new UsageError(`--require ${unknown} names no gate. Use g2 or packaging.`);
  const limits = limitsFrom(flags.limit);
  let unreadable = 0;
  const fail = (message: string): void => {
    unreadable++;
    terminal.fail(message);
  };
  const found: Discovered[] = [];
  for (const path of paths) {
    try {
      found.push(await discoverAt(path));
    } catch (error) {
      fail(describeError(error));
    }
  }

  const replayPaths = found.flatMap(({ replayFiles }) => replayFiles);
  const replayFiles = await readReplayFiles(replayPaths);
  const context = uniqueBy([...replayFiles, ...(await readResultsBeside(replayPaths))], ({ path }) => path);
  const findings: Finding[] = replayFindings(replayFiles, context);
  const runs = uniqueBy(
    found.flatMap((place) => place.runs),
    ({ path }) => path,
  ).sort((one, other) => one.path.localeCompare(other.path));
  const partial: string[] = [];
  for (const [done, run] of runs.entries()) {
    progress({ message: displayPath(run.path), fraction: done / runs.length });
    const checked = await run.check(signal);
    findings.push(...checked.findings);
    if (checked.isPartial) partial.push(run.path);
  }

  for (const file of new Set(runs.flatMap(({ folder }) => findMarksFiles(folder)))) {
    const { problem } = await readMarks(file);
    if (problem !== null) fail(problem);
  }

  const taskSets = uniqueBy(
    found.flatMap((place) => place.taskSets),
    ({ path }) => path,
  );
  const [selections = [], candidates] = ["selection", "parquet"].map((kind) =>
    taskSets.flatMap((file) => (file.kind === kind ? file.path : [])),
  );
  const sourceless: string[] = [];
  for (const path of selections) {
    const checked = await (
      await import("../core/seta/check-all")
    ).selectionFindings(path, { candidates, signal });
    findings.push(...checked.findings);
    if (checked.isPartial) sourceless.push(path);
  }

  const store = new LogStore({ maxValues: 0, isFinal: true });
  const sources = uniqueBy(
    found.flatMap(({ training }) => training),
    ({ path }) => path,
  );
  const unchecked = new Map<string, string[]>();
  for (const source of await runsOf(store, sources, () => process.cwd())) {
    signal.throwIfAborted();
    const health = await checkRuns(store, source, limits);
    findings.push(...health.findings);
    for (const [name, checks] of health.unchecked) unchecked.set(name, checks);
  }

  if (flags.json)
    terminal.printJson({
      findings: findings.map(findingJson),
      unaudited: [...partial, ...sourceless],
      unchecked: Object.fromEntries(unchecked),
    });
  else
    for (const finding of findings)
      terminal.print(oneLine(formatFinding(finding, displayPath(finding.place.file))));
  const errors = countWhere(findings, ({ severity }) => severity === "error");
  const gates = countWhere(replayFiles, ({ kind }) => kind === "g2" || kind === "packaging");
  const checked = joinParts(
    [
      (runs.length > 0 || replayFiles.length + sources.length + selections.length === 0) &&
        plural(runs.length, "run"),
      sources.length > 0 && plural(unchecked.size, "training run"),
      selections.length > 0 && plural(selections.length, "selection"),
      replayFiles.length > 0 &&
        `${plural(replayFiles.length, "replay file")} with ${plural(gates, "gate result")}`,
    ],
    " and ",
  );
  terminal.note(
    `Checked ${checked}: ${plural(errors + unreadable, "error")}, ${plural(findings.length - errors, "warning")}.`,
  );
  for (const [checks, lacking] of groupBy(unchecked, ([, own]) => own.join(", ")))
    if (checks !== "")
      terminal.note(
        `Not checked in ${lacking.length > 3 ? plural(lacking.length, "run") : lacking.map(([name]) => name).join(", ")}, for lack of their metrics: ${checks}.`,
      );
  if (partial[0] !== undefined)
    terminal.note(
      `${plural(partial.length, "run")} had too few whole files to audit, such as ${displayPath(partial[0])}.`,
    );
  for (const path of sourceless)
    terminal.note(`${displayPath(path)} was not checked against its source, which is not at hand.`);
  const passed = replayFiles
    .flatMap((file) => (file.kind === "g2" || file.kind === "packaging" ? viewGate(file, context) : []))
    .filter(({ passes, isStandard }) => passes && isStandard);
  for (const required of flags.require ?? []) {
    if (!passed.some(({ gate }) => gate === required))
      terminal.fail(
        `There is no result of the gate "${required}" here that passes by the standard thresholds.`,
      );
  }
  if (errors > 0 || (flags.strict && findings.length + partial.length + sourceless.length > 0))
    process.exitCode = 1;
}

/** A gate that was pointed at nothing must not pass. */
async function discoverAt(given: string): Promise<Discovered> {
  const path = resolve(given);
  const nothing = new UserError(
    `${given} holds nothing that Rollscope can check. Give an eval run, a training log, a selection, a replay result, or a folder of them.`,
  );
  if (!(await stat(given)).isDirectory()) {
    const none = { runs: [], replayFiles: [], training: [], taskSets: [] };
    if ((await readReplayFiles([path])).length > 0) return { ...none, replayFiles: [path] };
    const taskSets = await findTaskSetFiles(dirname(path), [basename(path)]);
    if (taskSets[0]?.kind === "selection") return { ...none, taskSets };
    const run = await locateRun(path).catch(() => null);
    if (run) return { ...none, runs: [run] };
    const training = await sourcesAt(path);
    if (
      training[0]?.kind === "log" &&
      (await new LogReader(path).update({ isFinal: true })).kinds.length === 0
    )
      throw nothing;
    return { ...none, training };
  }
  const found = await discover([{ root: path, folder: path, exclude: [], deep: true }]);
  const selections = found.taskSets.filter(({ kind }) => kind === "selection");
  if (Object.values({ ...found, taskSets: selections }).flat().length === 0) throw nothing;
  return found;
}
