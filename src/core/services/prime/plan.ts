import { UsageError } from "../../../lib/errors";
import { sha256Of } from "../../../lib/io/digest";
import { sum } from "../../../lib/stats/basic";
import type { JobContext } from "../../jobs/job";
import { readOwnSecrets } from "../../secrets/own-secrets";
import { locateRun } from "../../sources/locate";
import type { SampleRule } from "./converter";
import { type AccountOptions, type Credentials, findPinnedAccount, readCredentials } from "./credentials";
import type { Choice, EpisodeSet } from "./episode-set";
import { averagesOf, type Evaluation, v0Evaluation, v1Evaluation } from "./evaluation";
import { notesOn } from "./notes";
import {
  describeConflict,
  type EarlierPush,
  lineNumbers,
  listLines,
  type Preview,
  type Previews,
  PUBLISHED_NAME,
} from "./preview";
import { describeSecrets, redactEvaluation } from "./redaction";
import { readState, stateFolder } from "./state";
import type { Survey } from "./survey";
import { settingsOf, type Surveyed, surveyEvaluations } from "./surveyed";

export interface PushOptions extends AccountOptions, Choice {
  /** A run's folder, or one of its files. */
  run: string;
  env?: string;
  model?: string;
  maxPayloadBytes?: number;
  dropImages?: boolean;
  keepSecrets?: boolean;
  /** Where the search for a `.prime/context.json` starts. By default, the working folder. */
  cwd?: string;
  /** Starts a new evaluation, whatever was pushed before. */
  again?: boolean;
}

/** The plan for pushing one evaluation. Planning makes no requests. */
export interface Plan {
  set: EpisodeSet;
  rule: SampleRule;
  credentials: Credentials;
  survey: Survey;
  /** Null while the environment or the model is not known. */
  evaluation: Evaluation | null;
  stateFolder: string;
  /** See `PushState`. */
  redactedLayout: string | undefined;
  isAgain: boolean;
  preview: Preview;
}

const MAX_PAYLOAD_BYTES = 25 * 1024 * 1024;

export async function previewJob(options: PushOptions, context: JobContext): Promise<Previews> {
  return previewsOf(await planPush(options, context));
}

export function previewsOf([first, ...rest]: [Plan, ...Plan[]]): Previews {
  return [first.preview, ...rest.map(({ preview }) => preview)];
}

/** One plan for each evaluation. */
export async function planPush(options: PushOptions, context: JobContext): Promise<[Plan, ...Plan[]]> {
  const { run, maxPayloadBytes = MAX_PAYLOAD_BYTES, dropImages = false } = options;
  if (options.env !== undefined && !PUBLISHED_NAME.test(options.env))
    throw new UsageError(`--env ${options.env} should be a published environment, as OWNER/NAME.`);
  const credentials = await readCredentials(options);
  const located = await locateRun(run);
  if (located.part?.section !== undefined)
    throw new UsageError(
      `Push does not support @${located.part.section}. Choose an environment with --only.`,
    );
  const settings = await settingsOf(run, located);
  const pinned = await findPinnedAccount(
    [options.cwd ?? process.cwd(), located.folder],
    options,
    credentials,
  );
  const secrets = { known: await readOwnSecrets(), keep: options.keepSecrets ?? false };
  const rule = { maxBytes: maxPayloadBytes, dropImages, secrets };
  const surveyed = await surveyEvaluations(located, settings, { ...options, rule }, context);
  const digests = surveyed.map(({ survey }) => survey.sha256).join();
  const pushSha256 = surveyed.length > 1 ? sha256Of(digests) : digests;
  const plans: Plan[] = [];
  for (const one of surveyed) {
    // Two evals of a run can have identical lines, and each needs a separate state record.
    const twins = surveyed.filter(({ survey }) => survey.sha256 === one.survey.sha256);
    plans.push(
      await planEvaluation(one, { options, credentials, pinned, rule, pushSha256 }, twins.indexOf(one)),
    );
  }
  if (new Set(surveyed.map(({ set }) => set.env)).size > 1) {
    const names = [...new Set(surveyed.map(({ set }) => set.env))].join(", ");
    const problem = plans.find(({ preview }) => preview.environmentProblem !== null)?.preview
      .environmentProblem;
    if (options.env !== undefined || problem)
      throw new UsageError(
        `${problem ?? "--env names one environment."} This run has several: ${names}. Push each with --only NAME --env OWNER/NAME.`,
      );
  }
  return plans as [Plan, ...Plan[]];
}

async function planEvaluation(
  { set, survey, settings }: Surveyed,
  {
    options,
    credentials,
    pinned,
    rule,
    pushSha256,
  }: Pick<Plan, "credentials" | "rule"> & Pick<Preview, "pinned" | "pushSha256"> & { options: PushOptions },
  earlierDuplicates: number,
): Promise<Plan> {
  const { maxBytes: maxPayloadBytes, dropImages, secrets } = rule;
  const { again = false } = options;
  const environment = options.env ?? settings.environment ?? survey.environment ?? set.env ?? survey.envName;
  const model = options.model ?? settings.model ?? survey.model;
  const environmentProblem = describeUnusable(environment, survey.isV0);
  const unredacted =
    environment === null || model === null || environmentProblem !== null
      ? null
      : (survey.isV0 ? v0Evaluation : v1Evaluation)(survey, settings, { ...set, environment, model });
  const redacted = unredacted && redactEvaluation(unredacted, secrets);
  const evaluation = redacted?.evaluation ?? null;
  const inMetadata = [...(redacted?.secrets ?? [])];
  const secretCounts = Object.fromEntries(inMetadata);
  for (const [kind, { count }] of survey.secrets) secretCounts[kind] = (secretCounts[kind] ?? 0) + count;
  const redactedLayout =
    secrets.keep || Object.keys(secretCounts).length === 0 ? undefined : layoutOf(survey);
  const { api, team, keySource } = credentials;
  const state = stateFolder([
    survey.sha256,
    api,
    team,
    environment,
    model,
    maxPayloadBytes,
    lineNumbers(survey.lines.lostImages),
    ...(earlierDuplicates > 0 ? [earlierDuplicates] : []),
  ]);
  const record = again ? null : await readState(state);
  const earlier = record && {
    samples: record.samples,
    link: record.link,
    wasRedacted: record.redactedLayout !== undefined,
    isSameContent: record.redactedLayout === redactedLayout,
  };
  const [unread] = settings.findings;
  const preview: Preview = {
    file: set.path,
    step: set.label?.step ?? null,
    settingsProblem: unread ? `${unread.place.file}:${unread.place.line}: ${unread.message}` : null,
    environment,
    model,
    isPublished: environment?.includes("/") ?? false,
    environmentProblem,
    name: evaluation?.name ?? null,
    api,
    team,
    pinned,
    keySource,
    episodes: survey.episodes,
    failedEpisodes: survey.failedEpisodes,
    samples: sum(survey.batches.map(({ samples }) => samples)),
    bytes: sum(survey.batches.map(({ bytes }) => bytes)),
    batches: survey.batches.length,
    maxBytes: maxPayloadBytes,
    averageReward: averagesOf(survey).avg_reward,
    oversized: survey.lines.oversized,
    canDropImages: survey.hasOversizedImages && !dropImages,
    notes: [...set.notes, ...notesOn(survey, settings, credentials), ...notesOnEarlier(earlier)],
    secrets: [
      ...Array.from(survey.secrets, ([kind, { count, lines }]) =>
        describeSecrets(`on ${listLines(lines)}`, kind, count, secrets),
      ),
      ...inMetadata.map(([kind, count]) =>
        describeSecrets(survey.isV0 ? "in metadata.json" : "in the run's settings", kind, count, secrets),
      ),
    ],
    secretCounts,
    keepsSecrets: secrets.keep,
    sha256: survey.sha256,
    pushSha256,
    earlier,
  };
  return {
    set,
    rule,
    credentials,
    survey,
    evaluation,
    stateFolder: state,
    redactedLayout,
    isAgain: again,
    preview,
  };
}

function layoutOf({ batches, lines }: Survey): string {
  return sha256Of(
    JSON.stringify([
      batches.map(({ samples }) => samples),
      lineNumbers(lines.split),
      lineNumbers(lines.oversized),
    ]),
  );
}

function notesOnEarlier(earlier: EarlierPush | null): string[] {
  if (!earlier || earlier.isSameContent) return [];
  if (earlier.link === null) return [describeConflict(earlier)];
  return earlier.wasRedacted
    ? []
    : [
        "The earlier push sent the key-like text unchanged. Delete that evaluation, and revoke any real key in it.",
      ];
}

function describeUnusable(environment: string | null, isV0: boolean): string | null {
  if (environment === null) return "The run does not name its environment.";
  if (PUBLISHED_NAME.test(environment)) return null;
  if (environment.includes("/"))
    return `The run's environment, ${environment}, is not in the form OWNER/NAME.`;
  return isV0
    ? `A v0 run needs a published environment (OWNER/NAME), but ${environment} has no owner.`
    : null;
}
