import { counter, countWhere, groupBy, isPresent } from "../../../lib/collections";
import { sum } from "../../../lib/stats/basic";
import { joinParts } from "../../../lib/text";
import { placeAt } from "../../findings/finding";
import type { IndexedLine } from "../../rollouts/line-index";
import type { AttemptSummary, Flag, RolloutSummary } from "../../rollouts/model";
import { taskSetOf } from "../figures";
import type { EpisodeDigest, TraceDigest } from "./digest";

export interface ListedEpisode {
  summary: AttemptSummary;
  line: IndexedLine<EpisodeDigest>;
}

interface KnownTask {
  id: string;
  label: string;
  content: string;
}

const UNKNOWN_TASK = "unknown";

/** In file order. An episode's id never depends on a later line, so a run that grows keeps them. */
export function listEpisodes(
  file: string,
  lines: IndexedLine<EpisodeDigest>[],
  environment: string | null,
): ListedEpisode[] {
  const counts = countsRule(lines.flatMap(({ digest }) => digest.traces));
  const taskOf = taskFinder(lines.map(({ digest }) => digest));
  const hasSeveralEnvironments =
    new Set(lines.map(({ digest }) => taskSetOf(digest.environment)).filter(isPresent)).size > 1;
  const [idNumber, repeatNumber] = [counter(), counter()];
  return lines.map((line) => {
    const { digest } = line;
    const { traces } = digest;
    const [task, copy] = [taskOf(digest), idNumber(digest.id)];
    const policies = traces.filter(counts);
    const usages = traces.map(({ usage }) => usage).filter(isPresent);
    const summary: AttemptSummary = {
      id: copy === 1 ? digest.id : `${digest.id}~${copy}`,
      task: task.id,
      taskKey: `${taskSetOf(digest.environment) ?? environment ?? ""} ${task.content}`,
      label: task.label,
      repeat: `#${repeatNumber(task.id)}`,
      fields: {
        ...(hasSeveralEnvironments && { env: taskSetOf(digest.environment) ?? "unknown" }),
        stop: (policies[0] ?? traces[0])?.stop ?? "",
        error: joinParts(
          [digest, ...traces].map(({ error }) => error?.type),
          "\n",
        ),
      },
      flags: episodeFlags(digest),
      rollouts: rolloutsOf(digest, counts),
      size: {
        replies: sum(policies.map(({ replies }) => replies)),
        tokens: usages.length === 0 ? null : sum(usages.map(({ input, output }) => input + output)),
      },
      places: { rollouts: placeAt(file, line.line), scores: null },
    };
    return { summary, line };
  });
}

/** As in verifiers, every agent counts where none is trainable. But a judge never does. */
function countsRule(all: TraceDigest[]): (trace: TraceDigest) => boolean {
  return all.some(({ isTrainable }) => isTrainable)
    ? ({ isTrainable }) => isTrainable
    : ({ agent }) => !/judge/i.test(agent);
}

/**
 * An index can be absent, or given to several tasks, so a task is told by its content where that is known. Any
 * agent's will do, since they finish in any order, and one may have been given a task that another made up.
 */
function taskFinder(episodes: EpisodeDigest[]): (episode: EpisodeDigest) => KnownTask {
  const known = new Map<string, KnownTask>();
  const ids = new Set<string>();
  const indexKey = ({ environment, task }: EpisodeDigest): string =>
    JSON.stringify([environment, "index", task?.index]);
  const keysOf = (episode: EpisodeDigest): string[] =>
    episode.task?.identities.length
      ? episode.task.identities.map((identity) => JSON.stringify([episode.environment, identity]))
      : [indexKey(episode)];
  const find = (episode: EpisodeDigest): KnownTask | undefined =>
    keysOf(episode)
      .map((key) => known.get(key))
      .find(isPresent);
  const name = ({ index, identities, title, content }: NonNullable<EpisodeDigest["task"]>): KnownTask => {
    let id = index === null || ids.has(index) ? joinParts([index, identities[0]?.slice(0, 8)], "-") : index;
    while (ids.has(id)) id += "+";
    ids.add(id);
    return { id, label: joinParts([index, title], " ") || id, content };
  };
  // Those with content first, so that the others find theirs wherever in the file it is.
  const hasContent = ({ task }: EpisodeDigest): number => Number(Boolean(task?.identities.length));
  for (const episode of episodes.toSorted((one, other) => hasContent(other) - hasContent(one))) {
    if (!episode.task) continue;
    const task = find(episode) ?? name(episode.task);
    for (const key of [...keysOf(episode), indexKey(episode)]) if (!known.has(key)) known.set(key, task);
  }
  return (episode) =>
    (episode.task && find(episode)) ?? { id: UNKNOWN_TASK, label: "unknown task", content: "" };
}

function rolloutsOf(
  { traces, isChat }: EpisodeDigest,
  counts: (trace: TraceDigest) => boolean,
): RolloutSummary[] {
  const namesakes = groupBy(traces, ({ agent }) => agent);
  return traces.map((trace) => {
    const { agent, reward, scores } = trace;
    const number = (namesakes.get(agent)?.indexOf(trace) ?? 0) + 1;
    return {
      id: number === 1 ? agent : `${agent} ${number}`,
      side: agent,
      role: counts(trace) ? "policy" : "judge",
      score: counts(trace) ? reward : null,
      uncountedScore: counts(trace) || Object.keys(scores).length === 0 ? null : reward,
      flags: isChat ? [] : traceFlags(trace),
      replies: trace.replies,
      model: trace.model,
      tokens: trace.usage && trace.usage.input + trace.usage.output,
      parts: { ...trace.metrics, ...scores },
    };
  });
}

function episodeFlags({ isOk, error, traces }: EpisodeDigest): Flag[] {
  const cause = error && describeFault(error);
  if (traces.length === 0)
    return [
      { name: "traceless", detail: joinParts(["No agent ran, so this episode has no reward.", cause], " ") },
    ];
  if (isOk) return cause ? [{ name: "retried", detail: `A retry worked, after ${cause}` }] : [];
  // A failed trace has a flag of its own, which is the cause.
  const isExplained = !cause && countWhere(traces, (trace) => !trace.isOk) > 0;
  return isExplained ? [] : [{ name: "failed", detail: joinParts(["The episode failed.", cause], " ") }];
}

function traceFlags({ isOk, error, isTruncated, stop, reward }: TraceDigest): Flag[] {
  const cause = error && describeFault(error);
  const limit =
    stop !== null && /^max_|length|timeout|too_long/.test(stop) ? stop : "the token limit of a reply";
  return [
    !isOk && { name: "failed", detail: cause ?? "It failed, with no error on record." },
    isTruncated && { name: "truncated", detail: `It was stopped by ${limit}.` },
    isOk && cause !== null && { name: "retried", detail: `A retry worked, after ${cause}` },
    reward === null && {
      name: "unscored",
      detail: "Its reward is not a number, and counts towards no mean.",
    },
  ].filter((flag) => flag !== false);
}

function describeFault({ type, message }: { type: string; message: string }): string {
  return message.startsWith(type) ? message : joinParts([type, message], ": ");
}
