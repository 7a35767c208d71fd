import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { scanLines } from "../../../lib/formats/json-lines";
import { plainChunks } from "../../../lib/io/plain-text";
import type { JobContext } from "../../jobs/job";
import { branches } from "../../rollouts/branches";
import { branchTokens, callsByNode, known, rawScores, summaryTraceIndex } from "../figures";
import { taskSetOf } from "../read/card";
import { type Converted, Converter, ENVELOPE_BYTES, type SizeRule } from "./converter";
import { keyLikeKinds } from "./key-like";
import { exampleIdOf, SAMPLE_KEYS } from "./samples";

/** The first pass of a push: all that must be known before a request is made. It keeps no text. */

export interface Survey {
  isV0: boolean;
  /** Of the lines' text, so that line ends and packing make no other run of it. */
  sha256: string;
  /** Each line's SHA-256, by its number. The second pass sends nothing else. */
  lineHashes: Map<number, string>;
  episodes: number;
  failedEpisodes: number;
  traces: { isTrainable: boolean; isOk: boolean; reward: number | null; values: Record<string, number> }[];
  exampleIds: Set<string>;
  /** From the first episode that has each. */
  environment: string | null;
  model: string | null;
  runId: string | null;
  mostRollouts: number;
  batches: { samples: number; bytes: number }[];
  /** The lines that each remark is about. */
  lines: Record<Remark, number[]>;
  unreadable: { line: number; problem: string }[];
  keyLike: Map<string, number[]>;
  hiddenRewards: Set<string>;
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

export function lineHash(text: string | null): string {
  return createHash("sha256")
    .update(text ?? "")
    .digest("base64");
}

export async function surveyRun(
  file: string,
  rule: SizeRule,
  key: string | null,
  context: JobContext,
): Promise<Survey> {
  const { size } = await stat(file);
  const [converter, content, rollouts] = [
    new Converter(rule),
    createHash("sha256"),
    new Map<string, number>(),
  ];
  const survey: Survey = {
    isV0: false,
    sha256: "",
    lineHashes: new Map(),
    episodes: 0,
    failedEpisodes: 0,
    traces: [],
    exampleIds: new Set(),
    environment: null,
    model: null,
    runId: null,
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
    keyLike: new Map(),
    hiddenRewards: new Set(),
  };
  const onProgress = (bytes: number): void =>
    context.progress({ message: "Reading the run", fraction: bytes / size });
  await scanLines(plainChunks(file, { signal: context.signal, onProgress }), ({ line }, text) => {
    const hash = lineHash(text);
    survey.lineHashes.set(line, hash);
    const converted = converter.convert(text);
    if ("problem" in converted) return void survey.unreadable.push({ line, problem: converted.problem });
    content.update(hash);
    addEpisode(survey, converted);
    const main = converted.episode.traces[summaryTraceIndex(converted.episode)];
    const example = JSON.stringify(main?.task.index ?? line);
    survey.mostRollouts = Math.max(
      survey.mostRollouts,
      rollouts.set(example, (rollouts.get(example) ?? 0) + 1).get(example) ?? 0,
    );
    for (const [remark, holds] of Object.entries(remarksOn(converted)))
      if (holds) survey.lines[remark as Remark].push(line);
    for (const kind of converted.samples.length > 0 ? keyLikeKinds(converted.text, key) : [])
      if (!survey.keyLike.get(kind)?.push(line)) survey.keyLike.set(kind, [line]);
    for (const { bytes } of converted.samples) {
      const batch = survey.batches.at(-1);
      if (batch && batch.bytes + 1 + bytes <= rule.maxBytes)
        [batch.samples, batch.bytes] = [batch.samples + 1, batch.bytes + 1 + bytes];
      else survey.batches.push({ samples: 1, bytes: ENVELOPE_BYTES + bytes });
    }
  });
  return { ...survey, sha256: content.digest("hex") };
}

function addEpisode(survey: Survey, { episode, record }: Converted): void {
  survey.isV0 = record === null;
  survey.episodes++;
  if (!episode.isOk) survey.failedEpisodes++;
  survey.environment ??= taskSetOf(episode.environment);
  survey.model ??= episode.traces[summaryTraceIndex(episode)]?.agent.model ?? null;
  survey.runId ??= episode.run?.id ?? null;
  for (const [at, trace] of episode.traces.entries()) {
    const { agent, isOk, reward } = trace;
    const [scores, metrics] = [rawScores(trace), known(trace.metrics)];
    survey.traces.push({ isTrainable: agent.isTrainable, isOk, reward, values: { ...scores, ...metrics } });
    // A copy, since a slice would keep its whole line in memory.
    survey.exampleIds.add(Buffer.from(exampleIdOf(record?.traces[at])).toString());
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
