import { stat } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { uniqueBy } from "../lib/collections";
import { describeError, UserError } from "../lib/errors";
import { DAMAGED_ARCHIVE } from "../lib/io/plain-text";
import { displayPath } from "../lib/paths";
import { discover, type Discovered, distinct } from "./discovery";
import { evaluateGates, readGatesFile } from "./eval-gates/evaluate";
import { gateFindings } from "./eval-gates/findings";
import { type EvaluatedFile, GATES_FILE, isGatesFile } from "./eval-gates/model";
import { hackFindings } from "./explain/findings";
import type { Finding } from "./findings/finding";
import { findUnreadable } from "./findings/unreadable";
import type { Job } from "./jobs/job";
import type { GateView } from "./replay/results/experiment";
import { isGateFile, readReplayFiles, readResultsBeside } from "./replay/results/files";
import { replayFindings } from "./replay/results/findings";
import { viewGate } from "./replay/results/gate-view";
import { findMarksFiles, readMarks } from "./rollouts/marks";
import { ChangedFileError } from "./rollouts/run-index";
import { auditRun, retryWithoutLastStep } from "./run-check";
import { locateRun, locateRuns, parseAddress } from "./sources/locate";
import { isSelectionFile, pathsOfKind } from "./seta/find";
import { type CheckedRun, checkRuns } from "./training/check";
import type { HealthLimits } from "./training/health-limits";
import { hasRows, historyOfLog } from "./training/history";
import { LogReader } from "./training/log/reader";
import { LogStore } from "./training/log/store";
import { runsOf } from "./training/runs";
import type { NamedSignals } from "./training/signals-named";
import { sourcesAt } from "./training/sources";
import { watchFileFindings } from "./watch/file";
import { checkWatches, type WatchCheck, watchFindings } from "./watch/findings";

export interface CheckOptions {
  paths: string[];
  limits: HealthLimits;
  signals?: NamedSignals;
  /** Called for each unreadable path, file or folder. The rest are still checked. */
  onUnreadable: (message: string) => void;
}

export interface CheckResult {
  findings: Finding[];
  /** What was checked. */
  counts: Record<"runs" | "trainingSources" | "selections" | "replayFiles" | "gateFiles", number>;
  gates: GateView[];
  evalGates: EvaluatedFile[];
  /** The runs with too few complete files to audit. */
  partial: string[];
  /** A sentence for each run that did not end, or has fewer rollouts than it planned. */
  unfinished: string[];
  /** The selections whose source file is not available. */
  sourceless: string[];
  trainingRuns: CheckedRun[];
}

/** Every finding under some paths, once. The language server keeps the same findings up to date. */
export const checkJob: Job<CheckOptions, CheckResult> = async (
  { paths, limits, signals, onUnreadable },
  { signal, progress, redactor },
) => {
  const found: Discovered[] = [];
  const unreadable = new Map<string, string>();
  for (const path of paths) {
    try {
      for (const failure of await findUnreadable(resolve(parseAddress(path).path), signal))
        unreadable.set(failure.path, failure.message);
      found.push(await discoverAt(path, signal));
    } catch (error) {
      signal.throwIfAborted();
      onUnreadable(describeError(error));
    }
  }
  const { runs, replayFiles: replayPaths, gateFiles, taskSets, training } = distinct(found);

  const replayFiles = await readReplayFiles(replayPaths);
  const context = uniqueBy([...replayFiles, ...(await readResultsBeside(replayPaths))], ({ path }) => path);
  const findings = replayFindings(replayFiles, context);

  const evalGates: EvaluatedFile[] = [];
  for (const file of gateFiles) {
    progress({ message: displayPath(file), fraction: null });
    evalGates.push(await evaluateGates(await readGatesFile(file), signal));
  }
  findings.push(...evalGates.flatMap(gateFindings));

  const store = new LogStore({ maxValues: 0, isFinal: true });
  const sources = await runsOf(store, training, () => process.cwd());
  const checkedLogs = new Set(sources.flatMap((source) => source.runs.flatMap(({ logs }) => logs)));
  const answeredLogs = new Set<string>();
  const partial: string[] = [];
  const unfinished: string[] = [];
  const trainedFolders: string[] = [];
  const watches: WatchCheck[] = [];
  for (const [done, run] of runs.sort((one, other) => one.path.localeCompare(other.path)).entries()) {
    progress({ message: displayPath(run.path), fraction: done / runs.length });
    const audit = await auditRun(run, signal);
    findings.push(...audit.findings);
    if (audit.isPartial) partial.push(run.path);
    if (audit.unfinished !== null) unfinished.push(audit.unfinished);
    if (!audit.trained) continue;
    trainedFolders.push(run.folder);
    try {
      const { checkGroups } = await import("./link/zero-variance");
      const groups = await checkGroups(audit.trained, {
        limits,
        signals,
        checkedLogs,
        needsLog: checkedLogs.size > 0,
      });
      findings.push(...groups.findings);
      for (const file of groups.answeredLogs) answeredLogs.add(file);
      watches.push(
        ...(await retryWithoutLastStep(audit.trained, signal, (own) => checkWatches(own, signal))),
      );
      findings.push(
        ...(await retryWithoutLastStep(audit.trained, signal, (own) => hackFindings(own, signal, redactor))),
      );
    } catch (error) {
      if (!(error instanceof ChangedFileError)) throw error;
      onUnreadable(error.message);
    }
  }
  findings.push(...(await watchFileFindings(trainedFolders)), ...watchFindings(watches));
  for (const file of new Set(runs.flatMap(({ folder }) => findMarksFiles(folder)))) {
    const { problem } = await readMarks(file);
    if (problem !== null) onUnreadable(problem);
  }

  const selections = pathsOfKind(taskSets, "selection");
  const candidates = pathsOfKind(taskSets, "parquet");
  const sourceless: string[] = [];
  for (const path of selections) {
    const { selectionFindings } = await import("./seta/check-all");
    const checked = await selectionFindings(path, { candidates, signal });
    findings.push(...checked.findings);
    if (checked.isPartial) sourceless.push(path);
  }

  const trainingRuns: CheckedRun[] = [];
  for (const source of sources) {
    signal.throwIfAborted();
    const health = await checkRuns(store, source, limits, signals);
    findings.push(...health.findings);
    trainingRuns.push(...health.runs);
  }
  for (const run of trainingRuns)
    if (run.files.some((file) => answeredLogs.has(file)))
      run.unchecked = run.unchecked.filter(({ code }) => code !== "training-zero-variance");

  // The search for unreadable files decompresses only the start of each.
  for (const { code, place, message } of findings)
    if (code === "bad-file" && message.includes(DAMAGED_ARCHIVE)) unreadable.set(place.file, message);
  for (const message of unreadable.values()) onUnreadable(message);

  const counts = {
    runs: runs.length,
    trainingSources: training.length,
    selections: selections.length,
    replayFiles: replayFiles.length,
    gateFiles: gateFiles.length,
  };
  const gates = replayFiles.filter(isGateFile).map((file) => viewGate(file, context));
  return { findings, counts, gates, evalGates, partial, unfinished, sourceless, trainingRuns };
};

/** Throws if there is nothing to check, so a CI gate pointed at the wrong path does not pass. */
async function discoverAt(given: string, signal: AbortSignal): Promise<Discovered> {
  const path = resolve(given);
  const nothing = new UserError(
    `${given} contains nothing that Rollscope can check. Pass a run, a training log, a selection, a replay result, a ${GATES_FILE}, or a folder of them.`,
  );
  const none = { runs: [], replayFiles: [], gateFiles: [], training: [], taskSets: [] };
  if (parseAddress(given).path !== given) return { ...none, runs: await locateRuns([given], signal) };
  if (!(await stat(given)).isDirectory()) {
    if (isGatesFile(basename(path))) return { ...none, gateFiles: [path] };
    if ((await readReplayFiles([path])).length > 0) return { ...none, replayFiles: [path] };
    if (await isSelectionFile(path)) return { ...none, taskSets: [{ kind: "selection", path }] };
    const run = await locateRun(path).catch(() => null);
    if (run) return { ...none, runs: [run] };
    const training = await sourcesAt(path);
    if (
      training[0]?.kind === "log" &&
      !training[0].parts &&
      !hasRows(historyOfLog(await new LogReader(path).update({ isFinal: true })))
    )
      throw nothing;
    return { ...none, training };
  }
  const found = await discover([{ root: path, exclude: [] }], signal);
  const selections = found.taskSets.filter(({ kind }) => kind === "selection");
  if (Object.values({ ...found, taskSets: selections }).flat().length === 0) throw nothing;
  return found;
}
