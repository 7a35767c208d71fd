import { countWhere, groupBy, isPresent, presentOnly } from "../../../lib/collections";
import { sum } from "../../../lib/stats/basic";
import { joinParts } from "../../../lib/text";
import { JSON_LINES } from "../../containers/json-lines";
import type { Flag } from "../../rollouts/model";
import type { RecordFile, RecordFormat } from "../../rollouts/record-format";
import { flagsCell, type Row } from "../../rollouts/row";
import { fingerprintOf, hash, shortened } from "../hashes";
import type { Episode, Fault, Trace } from "./episode";
import { inputTokens, rawScores, summaryTraceIndex, taskSetOf, totalTokens, usageOf } from "./figures";
import { lineSchema } from "./line";
import { summarizeTask } from "./task-summary";
import { turnsOf } from "./turns";
import { taskCells } from "./task-columns";

/** An episode as rows of the table: one for each trace. `table.ts` adds what depends on the whole run. */

/** The `settings` of a run's files if no agent is trainable. As in verifiers, all agents except judges then count. */
export const NONE_TRAINABLE = "none trainable";

/** Metrics that verifiers adds by itself, which have no weight in the reward. */
const MONITORS = /^num_turns$|_(calls|ms|time|seconds|tokens)$/;

export const EPISODE_LINES: RecordFormat<Episode> = {
  version: 15,
  container: JSON_LINES,
  schema: lineSchema,
  fix: "If the file is not still being written, resume the run or remove the line.",
  rowsOf(file) {
    const counts = ({ agent }: Trace): boolean =>
      file.settings === NONE_TRAINABLE ? !/judge/i.test(agent.name) : agent.isTrainable;
    return (episode, line, add) => toRows(episode, line, file, counts).forEach(add);
  },
  textsOf: ({ traces }) => ({ turns: traces.flatMap(turnsOf) }),
};

function toRows(episode: Episode, line: string, file: RecordFile, counts: (trace: Trace) => boolean): Row[] {
  const { traces, shape, isOk, errors, work } = episode;
  const env = work.env ?? file.env;
  const main = traces[summaryTraceIndex(episode)];
  const task = episode.task ?? main?.task;
  const taskSummary = task ? summarizeTask(episode, task, main) : null;
  const usages = traces.map(usageOf);
  const attempt: Row = {
    id: episode.id ?? hash(line),
    fingerprints: fingerprintOf(
      taskSummary,
      traces.flatMap(({ nodes }) => nodes),
    ),
    groupKey: work.group ?? undefined,
    question: taskSummary?.prompt?.question,
    context: taskSummary?.prompt?.context,
    attemptFlags: flagsCell(episodeFlags(episode)),
    hasAttemptFailed: !isOk,
    tokens: usages.some(isPresent) ? sum(usages.filter(isPresent).map(totalTokens)) : null,
    fields: {
      stop: (traces.find(counts) ?? traces[0])?.stopCondition,
      error: joinParts(
        [episode, ...traces].map((own) => own.errors.at(-1)?.type),
        "\n",
      ),
    },
    own: {
      shape,
      environment: episode.environment ?? env,
      env: env ?? taskSetOf(episode.environment),
      // A step's folder has the step number used in the log, whereas a line has the step at which it started.
      step: file.step ?? work.step,
      split: file.split ?? work.split,
      runId: episode.run?.id,
      version: main?.version,
      startTime: main?.startTime,
      ...taskCells(taskSummary),
      failure: isOk
        ? null
        : ((traces.find((trace) => !trace.isOk)?.errors.at(-1) ?? errors.at(-1))?.type ?? "none on record"),
    },
  };
  if (traces.length === 0) return [{ ...attempt, isEndUnknown: true }];
  const sameNamed = groupBy(traces, ({ agent }) => agent.name);
  return traces.map((trace, at): Row => {
    const { agent, reward } = trace;
    const usage = usages[at];
    const number = (sameNamed.get(agent.name)?.indexOf(trace) ?? 0) + 1;
    const scores = rawScores(trace);
    const metrics = presentOnly(trace.metrics);
    const weights = weightsOf(trace);
    const isPolicy = counts(trace);
    // v0 saves no weights, and keeps its rewards among its metrics.
    const rubric =
      shape === "v0"
        ? Object.keys(metrics).filter((name) => !MONITORS.test(name))
        : Object.entries(weights).flatMap(([name, weight]) => (weight === 0 ? [] : `${weight} ${name}`));
    return Object.assign({}, attempt, {
      follows: at > 0,
      rollout: number === 1 ? agent.name || "agent" : `${agent.name} ${number}`,
      side: agent.name,
      role: isPolicy ? "policy" : "judge",
      score: isPolicy ? reward : null,
      uncountedScore: isPolicy || Object.keys(scores).length === 0 ? null : reward,
      flags: flagsCell(traceFlags(trace, shape !== "v0" && isPolicy && Object.keys(scores).length === 0)),
      isEndUnknown: trace.isTruncated === null,
      replies: countWhere(trace.nodes, ({ isSampled }) => isSampled),
      model: agent.model,
      ownTokens: usage && totalTokens(usage),
      parts: { ...metrics, ...scores },
      own: Object.assign({}, attempt.own, {
        isTrainable: agent.isTrainable,
        reward,
        advantage: trace.advantage,
        stop: trace.stopCondition,
        inputTokens: usage && inputTokens(usage),
        outputTokens: usage?.completion_tokens,
        cost: usage?.cost,
        rubric: JSON.stringify(rubric),
        scores,
        metrics,
        weights,
      }),
    } satisfies Row);
  });
}

function weightsOf({ rewards }: Trace): Record<string, number> {
  return Object.fromEntries(
    Object.entries(rewards).flatMap(([name, { score, weight }]) =>
      score === null || weight === null ? [] : [[name, weight]],
    ),
  );
}

function episodeFlags({ isOk, errors, traces }: Episode): Flag[] {
  const cause = describeLast(errors);
  const failed: Flag = { name: "failed", detail: joinParts(["The rollout failed.", cause], " ") };
  if (traces.length === 0) {
    const detail = joinParts(["No agent ran, so this rollout has no reward.", isOk && cause], " ");
    return [...(isOk ? [] : [failed]), { name: "traceless", detail }];
  }
  if (isOk) return cause ? [{ name: "retried", detail: `A retry succeeded after ${cause}` }] : [];
  // A failed trace has its own flag, which explains the failure.
  const isExplained = !cause && traces.some((trace) => !trace.isOk);
  return isExplained ? [] : [failed];
}

function traceFlags(
  { isOk, errors, isTruncated, stopCondition: stop, reward }: Trace,
  lacksScores: boolean,
): Flag[] {
  const cause = describeLast(errors);
  const limit =
    stop !== null && /^max_|length|timeout|too_long/.test(stop) ? stop : "the per-reply token limit";
  const flags: (Flag | false)[] = [
    !isOk && { name: "failed", detail: cause ?? "The rollout failed, but no error was recorded." },
    isTruncated === true && { name: "truncated", detail: `The rollout was stopped by ${limit}.` },
    isOk && cause !== null && { name: "retried", detail: `A retry succeeded after ${cause}` },
    reward === null && {
      name: "unscored",
      detail: "The reward is not a number, so it is excluded from means.",
    },
    lacksScores &&
      isOk && {
        name: "unscored",
        detail: "No reward function scored this rollout. verifiers counts it as 0 in the mean.",
      },
  ];
  return flags.filter((flag) => flag !== false);
}

function describeLast(faults: Fault[]): string | null {
  const last = faults.at(-1);
  if (!last) return null;
  const message = shortened(last.message, 200);
  return message.startsWith(last.type) ? message : joinParts([last.type, message], ": ");
}
