import { createHash } from "node:crypto";
import { getOrAdd, presentOnly } from "../../../lib/collections";
import { NumberList } from "../../../lib/number-list";
import { RunningSum } from "../../../lib/stats/basic";
import type { JobContext } from "../../jobs/job";
import { branches } from "../../rollouts/branches";
import {
  addByName,
  branchTokens,
  callsByNode,
  rawScores,
  summaryTraceIndex,
  taskSetOf,
} from "../../sources/verifiers/figures";
import { type Converted, Converter, ENVELOPE_BYTES, type SampleRule } from "./converter";
import type { EpisodeSet } from "./episode-set";
import type { LinePlace } from "./preview";
import { exampleIdOf, SAMPLE_KEYS } from "./samples";

/** The first pass of a push: everything that must be known before making a request. It keeps no text. */

export interface Survey {
  isV0: boolean;
  /** The hash of the lines' text, so line endings and compression do not change the run's identity. */
  sha256: string;
  /** The first bytes of each line's hash, in order. The second pass sends only lines that match. */
  lineMarks: NumberList<Uint32Array>;
  episodes: number;
  failedEpisodes: number;
  all: Totals;
  trainable: Totals;
  exampleIds: Set<string>;
  /** From the first episode that has each. */
  environment: string | null;
  model: string | null;
  runId: string | null;
  runName: string | null;
  /** The episodes come from several environments, or from a training run. */
  mayBeMixed: boolean;
  envName: string | null;
  mostRollouts: number;
  batches: { samples: number; bytes: number }[];
  /** The lines that each remark is about. */
  lines: Record<Remark, LinePlace[]>;
  unreadable: { line: number; problem: string }[];
  /** By kind. */
  secrets: Map<string, { count: number; lines: LinePlace[] }>;
  hiddenRewards: Set<string>;
  hasOversizedImages: boolean;
}

/** Totals over traces. */
export interface Totals {
  count: number;
  failed: number;
  reward: RunningSum;
  values: Map<string, RunningSum>;
}

export type Remark =
  | "traceless"
  | "split"
  | "oversized"
  | "lostImages"
  | "emptied"
  | "nonFinite"
  | "unindexed"
  | "negativeInput"
  | "hookFailed";

export function lineHash(text: string | null): Buffer {
  return createHash("sha256")
    .update(text ?? "")
    .digest();
}

export async function surveyRun(set: EpisodeSet, rule: SampleRule, context: JobContext): Promise<Survey> {
  const converter = new Converter(rule);
  const content = createHash("sha256");
  const survey: Survey = {
    isV0: false,
    sha256: "",
    lineMarks: new NumberList(Uint32Array),
    episodes: 0,
    failedEpisodes: 0,
    all: noTotals(),
    trainable: noTotals(),
    exampleIds: new Set(),
    environment: null,
    model: null,
    runId: null,
    runName: null,
    mayBeMixed: false,
    envName: null,
    mostRollouts: 0,
    batches: [],
    lines: {
      traceless: [],
      split: [],
      oversized: [],
      lostImages: [],
      emptied: [],
      nonFinite: [],
      unindexed: [],
      negativeInput: [],
      hookFailed: [],
    },
    unreadable: [],
    secrets: new Map(),
    hiddenRewards: new Set(),
    hasOversizedImages: false,
  };
  const onProgress = (fraction: number): void => context.progress({ message: "Reading the run", fraction });
  await set.scan({ signal: context.signal, onProgress }, (line, text, file) => {
    const hash = lineHash(text);
    survey.lineMarks.push(hash.readUInt32LE());
    const converted = converter.convert(text);
    if ("problem" in converted) return void survey.unreadable.push({ line, problem: converted.problem });
    content.update(hash);
    addEpisode(survey, converted);
    survey.hasOversizedImages ||= converted.fate === "oversized" && converted.text.includes('"data:image');
    for (const [remark, holds] of Object.entries(remarksOn(converted)))
      if (holds) survey.lines[remark as Remark].push({ line, file });
    for (const [kind, count] of converted.samples.length > 0 ? converted.secrets : []) {
      const found = getOrAdd(survey.secrets, kind, () => ({ count: 0, lines: [] }));
      found.count += count;
      found.lines.push({ line, file });
    }
    for (const { bytes } of converted.samples) {
      const batch = survey.batches.at(-1);
      if (batch && batch.bytes + 1 + bytes <= rule.maxBytes) {
        batch.samples = batch.samples + 1;
        batch.bytes = batch.bytes + 1 + bytes;
      } else survey.batches.push({ samples: 1, bytes: ENVELOPE_BYTES + bytes });
    }
  });
  return { ...survey, sha256: content.digest("hex"), mostRollouts: converter.mostRollouts };
}

function noTotals(): Totals {
  return { count: 0, failed: 0, reward: new RunningSum(), values: new Map() };
}

function addEpisode(survey: Survey, { episode, record }: Converted): void {
  survey.isV0 = record === null;
  survey.episodes++;
  if (!episode.isOk) survey.failedEpisodes++;
  survey.environment ??= taskSetOf(episode.environment);
  const envName = episode.work.env ?? taskSetOf(episode.environment);
  survey.envName ??= envName;
  survey.mayBeMixed ||= episode.work.split !== null || (envName !== null && envName !== survey.envName);
  survey.model ??= episode.traces[summaryTraceIndex(episode)]?.agent.model ?? null;
  survey.runId ??= episode.run?.id ?? null;
  survey.runName ??= episode.run?.name ?? null;
  for (const [at, trace] of episode.traces.entries()) {
    const { agent, isOk, reward } = trace;
    const scores = rawScores(trace);
    const metrics = presentOnly(trace.metrics);
    for (const totals of agent.isTrainable ? [survey.all, survey.trainable] : [survey.all]) {
      totals.count++;
      if (!isOk) totals.failed++;
      if (reward !== null) totals.reward.add(reward);
      addByName(totals.values, { ...scores, ...metrics });
    }
    survey.exampleIds.add(exampleIdOf(record?.traces[at]));
    for (const name of Object.keys(scores))
      if (Object.hasOwn(metrics, name) || SAMPLE_KEYS.some((taken) => taken === name))
        survey.hiddenRewards.add(name);
  }
}

function remarksOn({ episode, record, fate, lostImages, hadNonFinite }: Converted): Record<Remark, boolean> {
  const main = episode.traces[summaryTraceIndex(episode)];
  const calls = main && callsByNode(main);
  return {
    traceless: fate === "traceless",
    split: fate === "split",
    oversized: fate === "oversized",
    lostImages,
    emptied: record?.hadSecrets ?? false,
    nonFinite: hadNonFinite,
    unindexed: record !== null && main?.task.index === null,
    negativeInput:
      calls !== undefined &&
      branches(main?.nodes ?? []).some((path) => branchTokens(path, calls).pushedInput < 0),
    hookFailed: !episode.isOk && main?.errors.length === 0,
  };
}
