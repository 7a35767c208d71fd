import { UsageError, UserError } from "../../../lib/errors";
import { listFolder } from "../../../lib/io/walk";
import { sum } from "../../../lib/stats/basic";
import type { JobContext } from "../../jobs/job";
import { locateRun } from "../../rollouts/sources";
import { findEpisodeFiles } from "../read/locate";
import { describeAbsence } from "../read/reader";
import { NO_SETTINGS, readSettings } from "../read/settings";
import type { SizeRule } from "./converter";
import { type Credentials, readCredentials } from "./credentials";
import { averagesOf, type Evaluation, v0Evaluation, v1Evaluation } from "./evaluation";
import { keyLikeKinds } from "./key-like";
import { notesOn } from "./notes";
import { listLines, type Preview, PUBLISHED_NAME } from "./preview";
import { readState, stateFolder } from "./state";
import { type Survey, surveyRun } from "./survey";

export interface PushOptions {
  /** A run's folder, or one of its files. */
  run: string;
  env?: string;
  model?: string;
  maxPayloadBytes?: number;
  dropImages?: boolean;
  /** Starts a new evaluation, whatever was pushed before. */
  again?: boolean;
}

/** A push that has been worked out, and has made no request. */
export interface Plan {
  file: string;
  rule: SizeRule;
  credentials: Credentials;
  survey: Survey;
  /** Null while the environment or the model is not known. */
  evaluation: Evaluation | null;
  stateFolder: string;
  isAgain: boolean;
  preview: Preview;
}

const MAX_PAYLOAD_BYTES = 25 * 1024 * 1024;

export async function previewJob(options: PushOptions, context: JobContext): Promise<Preview> {
  return (await planPush(options, context)).preview;
}

export async function planPush(options: PushOptions, context: JobContext): Promise<Plan> {
  const { run, maxPayloadBytes = MAX_PAYLOAD_BYTES, dropImages = false, again = false } = options;
  if (options.env !== undefined && !PUBLISHED_NAME.test(options.env))
    throw new UsageError(`--env ${options.env} should be a published environment, as OWNER/NAME.`);
  const credentials = await readCredentials();
  const { path, folder } = await locateRun(run);
  const files = (await findEpisodeFiles(await listFolder(folder))).find((found) => found.path === path);
  if (!files) throw new UserError(`${run} is not a run of verifiers, and only those can be pushed.`);
  const absence = describeAbsence(files);
  if (absence !== null || files.episodes === null)
    throw new UserError(`${run} cannot be pushed. ${absence ?? ""}`);

  const settings = files.settings === null ? NO_SETTINGS : await readSettings(files.settings);
  const rule = { maxBytes: maxPayloadBytes, dropImages };
  const survey = await surveyRun(files.episodes, rule, credentials.key, context);
  if (survey.all.count === 0) {
    const [first] = survey.unreadable;
    const why = first
      ? `Line ${first.line} ${first.problem}.`
      : survey.episodes > 0
        ? "No agent ran in any episode."
        : "It is empty.";
    throw new UserError(`${files.episodes} has nothing to push. ${why}`);
  }

  const environment = options.env ?? settings.environment ?? survey.environment;
  const model = options.model ?? settings.model ?? survey.model;
  const environmentProblem = describeUnusable(environment, survey.isV0);
  const evaluation =
    environment === null || model === null || environmentProblem !== null
      ? null
      : (survey.isV0 ? v0Evaluation : v1Evaluation)(survey, settings, { environment, model, folder });
  const { api, team, key, keySource } = credentials;
  const state = stateFolder([
    survey.sha256,
    api,
    team,
    environment,
    model,
    maxPayloadBytes,
    survey.lines.lostImages,
  ]);
  const earlier = again ? null : await readState(state);
  const inSettings = survey.isV0 ? keyLikeKinds(settings.text, key) : [];
  const [unread] = settings.findings;
  const preview: Preview = {
    file: files.episodes,
    settingsProblem: unread ? `${unread.place.file}:${unread.place.line}: ${unread.message}` : null,
    environment,
    model,
    isPublished: environment?.includes("/") ?? false,
    environmentProblem,
    name: evaluation?.name ?? null,
    api,
    team,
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
    notes: notesOn(survey, settings, credentials),
    secrets: [
      ...[...survey.keyLike].map(([kind, lines]) => `Key-like text on ${listLines(lines)}: ${kind}.`),
      ...inSettings.map((kind) => `Key-like text in metadata.json: ${kind}.`),
    ],
    sha256: survey.sha256,
    earlier: earlier && { samples: earlier.samples, link: earlier.link },
  };
  return {
    file: files.episodes,
    rule,
    credentials,
    survey,
    evaluation,
    stateFolder: state,
    isAgain: again,
    preview,
  };
}

function describeUnusable(environment: string | null, isV0: boolean): string | null {
  if (environment === null) return "The run does not name its environment.";
  if (PUBLISHED_NAME.test(environment)) return null;
  if (environment.includes("/"))
    return `The run's environment, ${environment}, is not of the form OWNER/NAME.`;
  return isV0 ? `A v0 run goes to a published environment, and ${environment} has no owner.` : null;
}
