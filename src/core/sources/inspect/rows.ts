import { anyObject } from "../../../lib/formats/fields";
import { sum } from "../../../lib/stats/basic";
import type { EvalSample } from "../evals/sample";
import { isCounter } from "../evals/task-names";
import { hash } from "../hashes";
import { conversationOf, inputImages, inputTexts, isReply } from "./messages";
import { attemptIdOf, type InspectSample } from "./sample";
import { type MainScore, mainValue, noneOf, partName, scoresOf, textFieldOf, valuesOf } from "./scores";

/** Header values that apply to all of a log's samples. */
export interface LogSettings {
  benchmark: string | null;
  model: string | null;
  main: MainScore;
}

// Summaries keep this many characters of each text of the input.
const SUMMARY_CHARACTERS = 5120;
const REMOVED_FROM_SUMMARY = "Key removed from summary (> 1k)";
const HASH = /[0-9a-f]{8}/i;

/** Works on a full sample or its summary. A summary lacks the replies and their stop reasons. */
export function toEvalSample(sample: InspectSample, { benchmark, model, main }: LogSettings): EvalSample {
  const task = String(sample.id);
  const input = inputTexts(sample);
  const values = scoresOf(sample, main).flatMap(([scorer, score]) => valuesOf(scorer, score));
  const chosen = mainValue(values, main);
  const parts: Record<string, number> = {};
  const texts: Record<string, string> = {};
  const own: Record<string, string> = {};
  for (const value of values) {
    if (value.text !== null) texts[textFieldOf(partName(value))] = value.text;
    else if (value.number === null && value.key !== null) own[noneOf(value)] = "null";
    // The only value of a sample would just repeat its score.
    else if (value.number !== null && (values.length > 1 || !chosen)) parts[partName(value)] = value.number;
  }
  return {
    id: attemptIdOf(sample),
    task,
    content: input.length > 0 ? hash(JSON.stringify(input.map(({ text }) => asSummarized(text)))) : undefined,
    ...(isCounter(task) && beyondSummary(sample, input)),
    label: labelOf(task, input.findLast(({ role }) => role === "user")?.text),
    benchmark,
    model,
    repeat: `#${sample.epoch}`,
    fingerprint: sample.uuid === null ? undefined : hash(sample.uuid),
    score: chosen?.number ?? null,
    scoreName: chosen && partName(chosen),
    parts,
    own,
    failure: sample.error && (sample.error.message || "The rollout ended with an error."),
    limit: limitOf(sample),
    isSummary: !sample.messages,
    replies: sample.messages ? conversationOf(sample).filter(isReply).length : undefined,
    tokens: tokensOf(sample, model),
    fields: {
      ...metadataFields(sample),
      ...texts,
      epoch: sample.epoch,
      target: Array.isArray(sample.target) ? sample.target.join(", ") : sample.target,
      limit: sample.limit?.type,
      total_time: sample.total_time,
      working_time: sample.working_time,
      retries: sample.retries ?? sample.error_retries?.length,
    },
  };
}

/** Many benchmarks start every input the same way, so a counter id is kept as a prefix. */
function labelOf(id: string, question: string | undefined): string | undefined {
  if (isCounter(id)) return question && `${id}: ${question}`;
  return HASH.test(id) ? question : id;
}

/** What tells apart the tasks whose summaries have the same input. */
function beyondSummary(
  sample: InspectSample,
  input: { text: string }[],
): Pick<EvalSample, "wholeContent" | "images"> {
  const texts = input.map(({ text }) => text);
  const images = inputImages(sample);
  return {
    wholeContent: texts.some((text) => asSummarized(text) !== text) ? hash(JSON.stringify(texts)) : undefined,
    images: images.length > 0 ? hash(images.join()) : undefined,
  };
}

/** Hold-outs depend on the hash of this, so it must never change. Python counts code points. */
function asSummarized(text: string): string {
  if (text.length <= SUMMARY_CHARACTERS) return text;
  let end = 0;
  for (let count = 0; count < SUMMARY_CHARACTERS; count++)
    end += (text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
  return text.slice(0, end);
}

export function ranOutOfTokens({ output }: InspectSample): boolean {
  return ["max_tokens", "model_length", "length"].includes(output?.choices[0]?.stop_reason ?? "");
}

function limitOf(sample: InspectSample): EvalSample["limit"] {
  if (sample.limit) return `The rollout reached the ${sample.limit.type} limit.`;
  if (ranOutOfTokens(sample)) return "The last reply hit the token limit.";
  return sample.messages ? false : undefined;
}

/** Graders have separate usage entries, unless they use the same model. */
function tokensOf({ model_usage: usage }: InspectSample, model: string | null): number | null {
  const own = model !== null && usage?.[model];
  const counts = (own ? [own] : Object.values(usage ?? {})).flatMap(({ total_tokens: total }) => total ?? []);
  return counts.length > 0 ? sum(counts) : null;
}

/** Scorers and datasets often nest their columns one level down. */
function metadataFields({ metadata }: InspectSample): Record<string, unknown> {
  const entries = Object.entries(metadata ?? {}).flatMap(([name, value]): [string, unknown][] => {
    const inner = typeof value === "object" && anyObject.safeParse(value).data;
    return inner ? Object.entries(inner).map(([key, one]) => [`${name}_${key}`, one]) : [[name, value]];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== REMOVED_FROM_SUMMARY));
}
