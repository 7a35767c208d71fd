import { existsSync } from "node:fs";
import { describeError, errorCode, UserError } from "../../lib/errors";
import type { Split, StepMean } from "../rollouts/log-hints";
import type { LocatedRun } from "../rollouts/run";
import { locateRun } from "../sources/locate";
import { LogStore } from "../training/log/store";
import type { TrainingRun } from "../training/run";
import { runsAt } from "../training/runs";
import { hasRows } from "../training/history";
import { pointsOf } from "../training/series";
import { distinctSteps, placeOf, steppedRunOf } from "./located";
import { logNameOf, logPathOf } from "./log-path";
import type { LinkedLog, LogLink, RunPlace, SteppedRun } from "./model";
import { nearbyLogs } from "./nearby-logs";
import { judgeOnFewSteps } from "./few-steps";
import { describeVerdict, NO_LOG, type Wording } from "./sentences";
import { tieOf } from "./ties";
import { type Evidence, bestFitFirst, judge, type Verdict } from "./verdict";

/** Finds the training log for a run of rollouts. */

export interface LinkOptions {
  /** A log, or a folder of logs, to use instead of searching. */
  log?: string;
  /** A long-lived process passes its store, so each log is read only once. */
  store?: LogStore;
}

type Outcome = { best: Verdict } | { wording: Wording; isTiedByHand: boolean };

const MAX_VALUES = 16_000_000;

/** `means` are the run's step means. For a slice of a run, the log is chosen using the whole run. */
export async function logLinkOf(
  run: LocatedRun,
  means: StepMean[],
  given: LinkOptions = {},
): Promise<LogLink> {
  const options = { store: new LogStore({ maxValues: MAX_VALUES, isFinal: true }), ...given };
  if (!run.part || given.log !== undefined) return findLogLink(placeOf(run), means, options);
  const whole = await steppedRunOf(await locateRun(run.part.of));
  const { result, evidence: ofWhole } = await searchQuickly(whole, options);
  const evidence = { means, steps: distinctSteps(means) };
  if (!("best" in result) || result.best.status === "none")
    return { ...linkOf(result, whole, ofWhole), logged: means.map(() => null) };
  const { log, status, isTiedByHand } = result.best;
  const standing = isTiedByHand ? "tied" : status === "unconfirmed" ? "unknown" : "proven";
  return linkOf({ best: await judge(options.store, log, whole, evidence, standing) }, whole, evidence);
}

/** The verdict on the log that fits the whole run best, if there is one. */
export async function bestLogOf(run: LocatedRun, means: StepMean[]): Promise<Verdict | null> {
  const options = { store: new LogStore({ maxValues: MAX_VALUES, isFinal: true }) };
  const outcome = run.part
    ? (await searchQuickly(await steppedRunOf(await locateRun(run.part.of)), options)).result
    : await search(placeOf(run), { means, steps: distinctSteps(means) }, options);
  return "best" in outcome ? outcome.best : null;
}

/** Checks every step. */
export async function findLogLink(
  run: RunPlace,
  means: StepMean[],
  options: LinkOptions = {},
): Promise<LogLink> {
  const evidence = { means, steps: distinctSteps(means) };
  return linkOf(await search(run, evidence, options), run, evidence);
}

/** For a run that has not been read yet. The result has no logged values. */
export async function findLogLinkQuickly(run: SteppedRun, options: LinkOptions = {}): Promise<LogLink> {
  const { result, evidence } = await searchQuickly(run, options);
  return { ...linkOf(result, run, evidence), logged: [] };
}

function searchQuickly(
  run: SteppedRun,
  options: LinkOptions,
): Promise<{ result: Outcome; evidence: Evidence }> {
  return judgeOnFewSteps(
    run,
    run.steps,
    (some) => search(run, some, options),
    (outcome) => "best" in outcome && outcome.best.status === "matches",
  );
}

async function search(run: RunPlace, evidence: Evidence, options: LinkOptions): Promise<Outcome> {
  const { store = new LogStore({ maxValues: MAX_VALUES, isFinal: true }), log: given } = options;
  const judgeAll = async (logs: TrainingRun[], isTied: boolean): Promise<Verdict[]> => {
    const verdicts = [];
    for (const log of logs)
      verdicts.push(await judge(store, log, run, evidence, isTied ? "tied" : "unknown"));
    return verdicts;
  };
  const named = async (path: string): Promise<Outcome> => {
    const logs = (await runsAt(store, path, run.folder)).flatMap(({ runs }) => runs);
    const [best] = bestFitFirst((await judgeAll(logs, true)).filter(({ history }) => hasRows(history)));
    if (!best)
      throw new UserError(`${path} has no training metrics. Pass the run's training log, or its folder.`);
    return { best };
  };
  if (given !== undefined) return named(given);

  let tie;
  try {
    tie = await tieOf(run);
    if (tie && !existsSync(tie.log))
      throw new UserError(`${tie.log} was moved or deleted. Link the log again, or fix ${tie.file}.`);
    if (tie) return await named(tie.log);
  } catch (error) {
    const sentence = "the training log that was linked by hand cannot be read";
    return { wording: { sentence, reason: describeError(error) }, isTiedByHand: tie !== undefined };
  }

  let verdicts: Verdict[] = [];
  for await (const logs of nearbyLogs(store, run)) {
    const judged = await Promise.all(logs.map((log) => judgeAll([log], false).catch(skipUnreadable)));
    verdicts = bestFitFirst([...verdicts, ...judged.flat()]);
    if (verdicts[0]?.status === "matches" && verdicts[0].reachesEnd) break;
  }
  return chooseAmong(verdicts);
}

/** A neighbouring run's log may be deleted or damaged, which must not fail this run. */
function skipUnreadable(error: unknown): [] {
  if (error instanceof UserError || errorCode(error)) return [];
  throw error;
}

function chooseAmong(verdicts: Verdict[]): Outcome {
  const [best, second] = verdicts;
  const isGuess = (verdict?: Verdict): boolean =>
    verdict?.status === "unconfirmed" && !verdict.isSure && verdict.deciding.length === best?.deciding.length;
  if (isGuess(best) && isGuess(second))
    return {
      wording: {
        sentence: "no training log is linked: several logs match the step means equally well",
        reason: null,
      },
      isTiedByHand: false,
    };
  const shown = best?.status === "none" ? verdicts.find(isWorthNaming) : best;
  return shown ? { best: shown } : { wording: NO_LOG, isTiedByHand: false };
}

function isWorthNaming({ isOwn, deciding }: Verdict): boolean {
  return isOwn && deciding.some(({ agrees }) => !agrees);
}

function linkOf(outcome: Outcome, run: RunPlace, evidence: Evidence): LogLink {
  const unlinked = {
    status: "none" as const,
    log: null,
    rejected: null,
    logged: evidence.means.map(() => null),
  };
  if (!("best" in outcome)) return { ...unlinked, ...outcome.wording, isTiedByHand: outcome.isTiedByHand };
  const { best } = outcome;
  const name = logNameOf(best.log, run.folder);
  const common = { ...describeVerdict(best, name, run.hints, evidence), isTiedByHand: best.isTiedByHand };
  if (best.status === "none") return { ...unlinked, ...common, rejected: logPathOf(best.log) };
  const byMean = new Map(best.steps.map(({ source, logged }) => [source, logged]));
  const logged = evidence.means.map((mean) => byMean.get(mean) ?? null);
  return { status: best.status, ...common, log: describeLog(best, name), rejected: null, logged };
}

function describeLog({ log, history, steps, deciding }: Verdict, name: string): LinkedLog {
  const keysOf = (wanted: Split): string[] => [
    ...new Set(steps.flatMap(({ split, key }) => (split === wanted ? key : []))),
  ];
  const last = deciding.at(-1);
  const row = last && pointsOf(history, [last.key]).rows.findLast((at) => history.steps[at] === last.step);
  const { launches } = history;
  return {
    path: logPathOf(log),
    name,
    files: log.logs,
    launch: row === undefined ? launches.length : launches.findIndex(({ end }) => row < end) + 1,
    launches: launches.length,
    keys: { train: keysOf("train"), validation: keysOf("validation") },
  };
}
