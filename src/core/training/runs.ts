import { statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { groupBy } from "../../lib/collections";
import { describeError } from "../../lib/errors";
import { pathKey } from "../../lib/paths";
import { type Finding, finding, placeAt } from "../findings/finding";
import { KIND, type Log } from "./log/log";
import { stepsOf } from "./log/steps";
import type { LogStore } from "./log/store";
import type { TrainingRun, TrainingSource } from "./run";
import { pointsOf } from "./series";
import { SIGNALS } from "./signals";
import { isTrainerState, runFolder, runName, sourcesAt } from "./sources";
import type { RunSummary } from "./views";

/** From what was found to runs, and from runs to what can be said of them. */

export interface SourceRuns {
  source: TrainingSource;
  runs: TrainingRun[];
  /** The manifest's own. */
  findings: Finding[];
  /** What its findings depend on. */
  files: string[];
}

/** A log that a manifest lists is not a loose one too. `base` is the second place to try a manifest's paths from. */
export async function runsOf(
  store: LogStore,
  sources: TrainingSource[],
  baseOf: (source: TrainingSource) => string,
): Promise<SourceRuns[]> {
  const all: SourceRuns[] = [];
  for (const source of sources) {
    if (source.kind === "log") {
      all.push({
        source,
        runs: [{ id: idOf(source), name: runName(source), logs: source.files, variant: null }],
        findings: [],
        files: source.files,
      });
      continue;
    }
    try {
      const { runs, findings, files, links } = await (
        await import("./experiment/manifest")
      ).readManifest(source.path, baseOf(source));
      for (const run of runs) {
        const link = links.find(({ target }) => target === run.logs[0]);
        if (!link || !statSync(link.target).isDirectory()) continue;
        run.logs = await bestLogs(store, await sourcesAt(link.target).catch(() => []));
        const message = `The train_log of ${run.name} is a folder with no training log in it. Mend the path, or set enabled to 0.`;
        if (run.logs.length === 0) findings.push(finding("manifest-missing-file", link.place, message));
      }
      all.push({
        source,
        runs,
        findings,
        files: [source.path, ...files, ...runs.flatMap(({ logs }) => logs)],
      });
    } catch (error) {
      all.push({
        source,
        runs: [],
        findings: [finding("bad-file", placeAt(source.path), describeError(error, source.path))],
        files: source.files,
      });
    }
  }
  const listed = new Set(
    all.flatMap(({ runs }) =>
      runs.flatMap(({ variant, logs }) => (variant ? logs.map((log) => pathKey(log)) : [])),
    ),
  );
  const kept = all.filter(({ source }) => source.kind === "manifest" || !listed.has(pathKey(source.path)));
  nameApart(kept.flatMap(({ runs }) => runs));
  return kept;
}

/** A run's state moves on with each checkpoint, and the run must stay the same one. */
function idOf(source: TrainingSource): string {
  return isTrainerState(source) ? join(runFolder(source), basename(source.path)) : source.path;
}

/** Runs of one name get the nearest folder in front that tells them apart. */
export function nameApart(runs: TrainingRun[]): void {
  for (const twins of groupBy(runs, ({ name }) => name).values()) {
    if (twins.length < 2) continue;
    const folders = twins.map(({ id, variant }) =>
      dirname(variant?.manifest ?? id)
        .split(sep)
        .reverse(),
    );
    const depth = folders[0]?.findIndex((_, at) => folders.some((own) => own[at] !== folders[0]?.[at])) ?? -1;
    for (const [at, run] of twins.entries())
      run.name = `${depth < 0 ? basename(run.variant?.manifest ?? run.id) : (folders[at]?.[depth] ?? "")}/${run.name}`;
    // Those that part only further up are still twins.
    if (depth >= 0) nameApart(twins);
  }
}

/** A trainer's output folder is one run, though it may have the same history in several forms. Any other may hold many. */
export async function runsAt(store: LogStore, path: string, base: string): Promise<SourceRuns[]> {
  const sources = await sourcesAt(path);
  const state = sources.find((source) => isTrainerState(source) && runFolder(source) === resolve(path));
  if (!state || sources.filter(isTrainerState).length > 1) return runsOf(store, sources, () => base);
  const logs = await bestLogs(store, sources);
  return [
    {
      source: state,
      runs: [{ id: resolve(path), name: basename(resolve(path)), logs, variant: null }],
      findings: [],
      files: logs,
    },
  ];
}

/** Of several forms of one history, the one that reaches furthest; among equals, one with logged steps and full digits. */
async function bestLogs(store: LogStore, sources: TrainingSource[]): Promise<string[]> {
  const ranked = [];
  for (const source of sources.filter(({ kind }) => kind === "log")) {
    const { lastStep, stepSource } = summarize(await readLogs(store, source.files));
    ranked.push({
      files: source.files,
      rank: (lastStep ?? 0) + (isTrainerState(source) ? 0.5 : stepSource === "logged" ? 0.25 : 0),
    });
  }
  return ranked.sort((one, other) => other.rank - one.rank)[0]?.files ?? [];
}

export async function readLogs(store: LogStore, files: string[]): Promise<Log[]> {
  const logs = [];
  for (const file of files) logs.push((await store.read(file)).log);
  return logs;
}

export function summarize(logs: Log[]): RunSummary {
  const count = (kind: number): number => {
    let total = 0;
    for (const kinds of logs.map((log) => log.kinds.view()))
      for (let row = 0; row < kinds.length; row++) if ((kinds[row] ?? 0) & kind) total++;
    return total;
  };
  const lastSteps = logs.flatMap(
    (log) => stepsOf(log).ofRow[log.kinds.view().findLastIndex((kind) => kind & KIND.training)] ?? [],
  );
  const sources = logs.map((log) => stepsOf(log).source);
  return {
    format: logs.findLast(({ format }) => format)?.format ?? null,
    trainingRows: count(KIND.training),
    validationRows: count(KIND.validation),
    skippedLines: logs.reduce((total, { skippedLines }) => total + skippedLines.length, 0),
    launches: logs.reduce((most, log) => Math.max(most, stepsOf(log).launches.length), 0),
    lastStep: lastSteps.length > 0 ? Math.max(...lastSteps) : null,
    highestStep: Math.max(
      0,
      ...logs.map((log) => stepsOf(log).ofRow.reduce((most, step) => (step > most ? step : most), 0)),
    ),
    stepSource:
      sources.find((source) => source === "estimated") ??
      sources.find((source) => source !== "logged") ??
      "logged",
    hasEnded:
      logs.length > 0 &&
      logs.every((log) => log.kinds.view().findLast((kind) => kind !== KIND.validation) === KIND.closing),
    headline: headlineOf(logs),
  };
}

function headlineOf(logs: Log[]): RunSummary["headline"] {
  for (const { title, keys } of [SIGNALS.reward_mean, SIGNALS.loss_mean]) {
    const value = logs.flatMap((log) => pointsOf(log, keys).values.at(-1) ?? []).at(-1);
    if (value !== undefined)
      return { title: title.toLowerCase(), value: Number.isFinite(value) ? value : String(value) };
  }
  return null;
}
