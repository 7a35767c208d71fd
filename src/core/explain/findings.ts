import { statSync } from "node:fs";
import * as z from "zod";
import { UserError } from "../../lib/errors";
import { cacheFile, filesIdentity, readCached, writeCached } from "../../lib/io/cache";
import type { Redactor } from "../../lib/secrets";
import { sum } from "../../lib/stats/basic";
import { type Finding, finding, placeAt } from "../findings/finding";
import { showRequestSchema } from "../findings/viewer-address";
import type { LoggedScore } from "../link/logged-scores";
import { usedWords } from "../rollouts/columns";
import type { OpenRun } from "../rollouts/open-run";
import { ENV, SPLIT } from "../rollouts/row";
import { ChangedFileError } from "../rollouts/run-index";
import type { Behaviour, Explanation } from "./model";
import { isAccuracy } from "../rollouts/part-names";
import type { Effort } from "./sampling";
import { describeBehaviour } from "./wording";

/** Possible reward hacks, for `check` and the Problems panel. */

// This runs unprompted, so it is limited to about two seconds for each environment. That is enough to find a behaviour in 10% of rollouts.
const LIGHT_EFFORT: Effort = {
  searched: 3000,
  searchedCharacters: 6e6,
  measured: 12_000,
  measuredCharacters: 60e6,
};
const MIN_STEPS = 5;
// A live run is analysed again once it has grown by this factor.
const GROWTH = 1.1;
const CACHE_VERSION = 6;

const placeSchema = z.object({ file: z.string(), line: z.number(), column: z.number() });
const noteSchema = z.object({ message: z.string(), place: placeSchema, opens: showRequestSchema });
const cachedSchema = z.object({
  bytes: z.number(),
  /** The number of validation scores in the training log. Null if the check did not need them. */
  evaluations: z.number().nullable(),
  /** A few of the run's files, to detect that a new launch has replaced them. */
  files: z.array(z.string()),
  identity: z.string(),
  findings: z.array(noteSchema.extend({ related: z.array(noteSchema) })),
});

export async function hackFindings(
  run: OpenRun,
  signal: AbortSignal,
  redactor?: Redactor,
): Promise<Finding[]> {
  const loggedScores = await neededScores(run);
  return loggedScores ? findHacks(run, loggedScores, signal, redactor) : [];
}

/** The log's validation scores, if the rollouts alone cannot show a hack. Null if nothing can. */
async function neededScores(run: OpenRun): Promise<LoggedScore[] | null> {
  const { table } = run;
  const splits = usedWords(table.words(SPLIT));
  if (!splits.includes("train") || (run.card.steps?.count ?? 0) < MIN_STEPS) return null;
  if (table.partNames().some(isAccuracy)) return [];
  const scores = await (await import("./validation")).loggedScoresIn(run);
  return scores.length > 0 || splits.includes("validation") ? scores : null;
}

async function findHacks(
  run: OpenRun,
  loggedScores: LoggedScore[],
  signal: AbortSignal,
  redactor?: Redactor,
): Promise<Finding[]> {
  const { explain } = await import("./explain");
  const { stepsSubject } = await import("./subject");
  const context = { signal, redactor, progress: () => undefined, log: () => undefined };
  const findings: Finding[] = [];
  const environments = environmentsBySize(run);
  for (const env of environments.length > 1 ? environments : [undefined])
    try {
      const explanation = await explain(
        { ...stepsSubject(run, { env }), loggedScores },
        context,
        LIGHT_EFFORT,
      );
      findings.push(...explanation.behaviours.flatMap((behaviour) => toFinding(behaviour, explanation, env)));
    } catch (error) {
      // A run that is too short or unreadable has nothing to explain, and its audit already reports the problem.
      if (!(error instanceof UserError) || error instanceof ChangedFileError) throw error;
    }
  return findings;
}

/** Like `hackFindings`, but cached until the run or its logged validation scores have grown by 10%. */
export async function recentHackFindings(run: OpenRun, signal: AbortSignal): Promise<Finding[]> {
  const { located } = run;
  const entry = cacheFile("hacks", [CACHE_VERSION, located.path]);
  const bytes = sum(located.records.map(({ file }) => statSync(file, { throwIfNoEntry: false })?.size ?? 0));
  const cached = await readCached(entry, cachedSchema);
  let scores: Promise<LoggedScore[] | null> | undefined;
  const countEvaluations = async (): Promise<number> =>
    sum((await (scores ??= neededScores(run)))?.map(({ series }) => series.steps.length) ?? []);
  const isAbout = (now: number, then: number): boolean => now >= then && now <= GROWTH * then;
  if (
    cached &&
    bytes >= cached.bytes &&
    bytes < GROWTH * cached.bytes &&
    (cached.evaluations === null || isAbout(await countEvaluations(), cached.evaluations)) &&
    cached.identity === (await filesIdentity(cached.files))
  )
    return cached.findings.map(({ message, place, opens, related }) => ({
      ...finding("training-reward-hack", place, message),
      opens,
      related,
    }));
  const finished = located.records.filter(({ grows }) => !grows).slice(0, -1);
  const files = [finished[0], finished.at(-1)].flatMap((record) => record?.file ?? []);
  const identity = await filesIdentity(files);
  const evaluations = run.table.partNames().some(isAccuracy) ? null : await countEvaluations();
  const loggedScores = await (scores ?? neededScores(run));
  const findings = loggedScores ? await findHacks(run, loggedScores, signal) : [];
  await writeCached(entry, JSON.stringify({ bytes, evaluations, files, identity, findings }));
  return findings;
}

/** Those with the most training rollouts first. */
function environmentsBySize({ table }: OpenRun): string[] {
  const splits = table.words(SPLIT);
  const train = splits.values.indexOf("train");
  const { codes, values } = table.words(ENV);
  const counts = new Uint32Array(values.length);
  for (let row = 0; row < table.size; row++)
    if (splits.codes[row] === train) (counts[codes[row] as number] as number)++;
  return [...counts.keys()]
    .filter((code) => counts[code] !== 0)
    .sort((one, other) => (counts[other] as number) - (counts[one] as number))
    .map((code) => values[code] as string);
}

function toFinding(behaviour: Behaviour, explanation: Explanation, env: string | undefined): Finding[] {
  if (behaviour.warning === null) return [];
  const { path } = explanation.after;
  const filter = behaviour.query;
  const related = behaviour.examples.flatMap(
    ({ place, attempt, rollout, turn, excerpt: { lead, marked, tail } }) =>
      place
        ? {
            place,
            message: lead + marked + tail,
            opens: { path, attempt, rollout, turn: turn ?? undefined, filter },
          }
        : [],
  );
  const message = `${env === undefined ? "" : `In ${env}: `}${describeBehaviour(behaviour, explanation)} Find its rollouts with ${behaviour.query}`;
  return [
    {
      ...finding("training-reward-hack", related[0]?.place ?? placeAt(path), message),
      opens: { path, attempt: null, filter: "", explain: { kind: "run", env } },
      related,
    },
  ];
}
