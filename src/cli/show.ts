import { findingJson } from "../core/findings/finding-json";
import type { LogLink } from "../core/link/model";
import { attachedLabels } from "../core/rollouts/labels/load";
import type { StepMean } from "../core/rollouts/log-hints";
import { findUserFiles } from "../core/rollouts/marks";
import { OpenRun } from "../core/rollouts/open-run";
import type { LocatedRun, RunReader } from "../core/rollouts/run";
import { stepMeans } from "../core/rollouts/steps";
import { isDuelOverview } from "../core/sources/albedo/duel";
import { inFull, isFromSummaries } from "../core/rollouts/summaries";
import { locateRun } from "../core/sources/locate";
import { WATCHES_FILE } from "../core/watch/model";
import { UserError } from "../lib/errors";
import { displayPath } from "../lib/paths";
import { reportGaps } from "./gaps";
import { joinedJson, joinLabels } from "./labels";
import { orPulledRun } from "./pulled-run";
import type { ReportRequest } from "./report-option";
import { rewardsView } from "./show-rewards";
import { SAMPLE_NOTICE } from "./site";
import { findingLine, type Terminal } from "./terminal";
import { duelView } from "./show-duel";
import { attemptsIn } from "../core/rollouts/attempts";

export interface ShowFlags {
  json?: boolean;
  log?: string;
  report?: ReportRequest;
  rollout?: string[];
  labels?: string[];
}

export async function show(terminal: Terminal, path: string, flags: ShowFlags): Promise<void> {
  const { signal } = new AbortController();
  let run = await locateRun(orPulledRun(path));
  let reader = await indexedReader(run, signal);
  if (flags.report && isFromSummaries(run, reader.table())) {
    run = inFull(run);
    reader = await indexedReader(run, signal);
  }
  const labels = await attachedLabels(run, reader, signal);
  await joinLabels(terminal, [{ located: run, reader, labels }], flags.labels, signal);
  const overview = reader.overview();
  const table = reader.table();
  if (overview.card.isSample) terminal.note(SAMPLE_NOTICE);
  const link = await linkToLog(run, stepMeans(table), flags);
  const view = isDuelOverview(overview)
    ? duelView(overview, [...attemptsIn(table)])
    : rewardsView(overview, table, link);
  const findings = [...overview.findings, ...labels.findings];
  const joined = labels.joined.length > 0 && { labels: labels.joined.map(joinedJson) };
  if (flags.json) {
    const watches = await watchesJson(run, reader, signal);
    await terminal.streamJson({ ...view.json(), ...joined, ...watches, findings: findings.map(findingJson) });
  } else view.print(terminal);
  for (const finding of findings) terminal.note(findingLine(finding));
  // The other gaps have already been printed as findings.
  reportGaps(
    terminal,
    [...overview.gaps, ...labels.gaps].filter(({ isCutShort, hasNoFinding }) => isCutShort || hasNoFinding),
  );
  if (overview.rewards && table.size === 0 && overview.findings.length > 0)
    terminal.fail(`${path} has no readable ${overview.card.noun}.`);
  if (flags.report) {
    const { reportRun } = await import("./write-report");
    await reportRun(terminal, flags.report, await OpenRun.over(run, reader, signal), {
      link,
      chosen: flags.rollout ?? [],
    });
  }
}

async function indexedReader(run: LocatedRun, signal: AbortSignal): Promise<RunReader> {
  const reader = await run.open(signal);
  await reader.index();
  return reader;
}

/** Returns an empty object unless the run has steps and a watches file. */
async function watchesJson(run: LocatedRun, reader: RunReader, signal: AbortSignal): Promise<object> {
  if (!reader.card().steps || findUserFiles(WATCHES_FILE, [run.folder]).length === 0) return {};
  const { watchedCurves } = await import("../core/watch/curves");
  const curves = await watchedCurves(await OpenRun.over(run, reader, signal), signal);
  const watches = curves.map(({ watch: { name, query, max = null, min = null }, lines, problem }) => {
    const steps = lines.flatMap(({ split, env, points }) =>
      points.map(({ step, value }) => ({ step, split, env, share: value })),
    );
    return { name, query, max, min, problem, steps };
  });
  return { watches };
}

/** Returns null for a run without steps, which avoids loading the training log readers. */
async function linkToLog(run: LocatedRun, means: StepMean[], { log }: ShowFlags): Promise<LogLink | null> {
  if (means.length > 0) return (await import("../core/link/log-link")).logLinkOf(run, means, { log });
  if (log === undefined) return null;
  throw new UserError(`${displayPath(run.path)} has no training steps to check against a log. Remove --log.`);
}
