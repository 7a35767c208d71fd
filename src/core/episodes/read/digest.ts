import * as z from "zod";
import { countWhere, presentOnly } from "../../../lib/collections";
import { sha256Of } from "../../../lib/io/digest";
import { byCodePoint, oneLine } from "../../../lib/text";
import type { LineFormat } from "../../rollouts/line-index";
import type { Episode, Fault, Message, Task, Trace, TraceNode } from "../episode";
import { inputTokens, rawScores, summaryTraceIndex, usageOf } from "../figures";
import { lineSchema } from "../line";
import { readContent } from "../messages";

/** What the index keeps of each episode: enough for the list, the summary and the audit. */

const NOT_CONTENT = /^(idx|system_prompt|timeout|resources|network_allow|network_block|artifacts)$/;

const text = z.string().nullable();
const numbers = z.record(z.string(), z.number());
const faultDigest = z.object({ type: z.string(), message: z.string() }).nullable();

const traceDigest = z.object({
  agent: z.string(),
  isTrainable: z.boolean(),
  model: text,
  reward: z.number().nullable(),
  scores: numbers,
  weights: numbers,
  metrics: numbers,
  isOk: z.boolean(),
  isTruncated: z.boolean(),
  stop: text,
  /** Its last. */
  error: faultDigest,
  replies: z.number(),
  usage: z.object({ input: z.number(), output: z.number(), cost: z.number().nullable() }).nullable(),
});

const episodeDigest = z.object({
  id: z.string(),
  isChat: z.boolean(),
  environment: text,
  runId: text,
  version: text,
  startTime: z.number().nullable(),
  isOk: z.boolean(),
  error: faultDigest,
  /** An identity for each trainable agent's task. None where the task is known by its index alone. */
  task: z
    .object({ index: text, identities: z.array(z.string()), title: z.string(), content: z.string() })
    .nullable(),
  traces: z.array(traceDigest),
});

export type TraceDigest = z.infer<typeof traceDigest>;
export type EpisodeDigest = z.infer<typeof episodeDigest>;

export const EPISODE_LINES: LineFormat<Episode, EpisodeDigest> = {
  name: "verifiers",
  version: 5,
  row: lineSchema,
  digest: episodeDigest,
  toDigest,
  mend: "Unless it is still being written, resume the run or remove the line.",
  grows: true,
};

function toDigest(episode: Episode, line: string): EpisodeDigest {
  const { traces, shape } = episode;
  const main = traces[summaryTraceIndex(episode)];
  const task = episode.task ?? main?.task;
  // An exported row names the task that it is from.
  const named = shape === "chat" && task?.key ? shortened(task.key, 80) : null;
  const title = named ?? (task ? titleOf(task, main) : "");
  return {
    id: episode.id ?? hash(line),
    isChat: shape === "chat",
    environment: episode.environment,
    runId: episode.run?.id ?? null,
    version: main?.version ?? null,
    startTime: main?.startTime ?? null,
    isOk: episode.isOk,
    error: lastFault(episode.errors),
    task: task
      ? {
          index: task.index === null ? null : String(task.index),
          identities: identitiesOf(episode, task, main),
          title,
          content: contentOf(episode),
        }
      : null,
    traces: traces.map(digestTrace),
  };
}

function digestTrace(trace: Trace): TraceDigest {
  const { agent, reward, isOk, isTruncated } = trace;
  const usage = usageOf(trace);
  const weights = Object.entries(trace.rewards).map(([name, { score, weight }]): [string, number | null] => [
    name,
    score === null ? null : weight,
  ]);
  return {
    agent: agent.name,
    isTrainable: agent.isTrainable,
    model: agent.model,
    reward,
    scores: rawScores(trace),
    weights: presentOnly(Object.fromEntries(weights)),
    metrics: presentOnly(trace.metrics),
    isOk,
    isTruncated,
    stop: trace.stopCondition,
    error: lastFault(trace.errors),
    replies: countWhere(trace.nodes, ({ isSampled }) => isSampled),
    usage: usage && { input: inputTokens(usage), output: usage.completion_tokens, cost: usage.cost ?? null },
  };
}

/** A judge's task is its own, and a v0 row has no more of one than its number and its prompt. */
function identitiesOf(episode: Episode, task: Task, main: Trace | undefined): string[] {
  if (episode.shape === "v0" || episode.shape === "chat")
    return task.index === null ? [identityOf(task, main)] : [];
  const own = episode.task
    ? [episode.task]
    : episode.traces.flatMap((trace) => (trace.agent.isTrainable ? trace.task : []));
  return (own.length === 0 && task.index === null ? [task] : own).map((one) => identityOf(one, undefined));
}

/** `prompted` lends its prompt to a task that has no content of its own. */
function identityOf({ key, data }: Task, prompted: Trace | undefined): string {
  return key ?? hash(JSON.stringify([data, prompted && promptOf(prompted)]));
}

/** What stays the same when a task is run again, also in another order, with another system prompt or by another version. */
function contentOf({ task, traces, shape }: Episode): string {
  const [trace] = traces.toSorted(
    (one, other) =>
      Number(other.agent.isTrainable) - Number(one.agent.isTrainable) ||
      byCodePoint(one.agent.name, other.agent.name),
  );
  const data = Object.entries((task ?? trace?.task)?.data ?? {}).filter(
    ([key, value]) => value != null && !NOT_CONTENT.test(key),
  );
  const hasData = shape !== "v0" && data.length > 0;
  const asked = hasData ? [] : trace && askedIn(trace);
  return hash(
    JSON.stringify([
      data.sort(([one], [other]) => byCodePoint(one, other)),
      asked?.map(({ text, images }) => [text, images]),
    ]),
  );
}

function titleOf({ data: { name, prompt } }: Task, trace: Trace | undefined): string {
  const asked = trace && askedIn(trace).at(-1)?.text;
  const inPrompt = Array.isArray(prompt)
    ? readContent((prompt.at(-1) as { content?: unknown } | null)?.content).text
    : prompt;
  const title = [name, inPrompt, asked].find((one) => typeof one === "string" && one.trim() !== "");
  return typeof title === "string" ? shortened(title, 80) : "";
}

function promptOf({ nodes }: Trace): TraceNode[] {
  const firstReply = nodes.findIndex(({ isSampled }) => isSampled);
  return firstReply < 0 ? nodes : nodes.slice(0, firstReply);
}

function askedIn(trace: Trace): Message[] {
  return promptOf(trace)
    .map(({ message }) => message)
    .filter(({ role }) => role === "user");
}

function lastFault(faults: Fault[]): TraceDigest["error"] {
  const last = faults.at(-1);
  return last ? { type: last.type, message: shortened(last.message, 200) } : null;
}

/** A copy, since a slice would keep the whole of a long text in memory. */
function shortened(whole: string, limit: number): string {
  return Buffer.from(oneLine(whole.slice(0, 10 * limit), limit)).toString();
}

function hash(content: string): string {
  return sha256Of(content).slice(0, 16);
}
