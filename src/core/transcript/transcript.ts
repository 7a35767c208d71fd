import { counter } from "../../lib/collections";
import { UsageError } from "../../lib/errors";
import { displayPath } from "../../lib/paths";
import { plural } from "../../lib/text";
import type { JobContext } from "../jobs/job";
import { addressOf } from "../rollouts/address";
import { attemptIdAt } from "../rollouts/attempts";
import { rankQuestions, valueOf } from "../rollouts/checklist";
import type { Attempt, Question, Rollout, Turn } from "../rollouts/model";
import { redactAttempt } from "../rollouts/redacted";
import type { Report, ReportBlock } from "../rollouts/report";
import { LONG_TEXT } from "../sources/open-fields";
import { wholeRunPath } from "../sources/whole-run";
import { findAddress } from "./find-address";
import type { Details, Transcript, TranscriptQuestion, TranscriptRollout, TranscriptTurn } from "./model";
import { parseTurnRange } from "./turn-range";

export interface TranscriptOptions {
  address: string;
  id?: string;
  /** The id or side of the one rollout to list. By default, all except reference rollouts. */
  rollout?: string;
  /** See `parseTurnRange`. */
  turns?: string;
}

/** Fields that only repeat the transcript's `run`. */
const RUN_FIELDS = new Set(["run", "path"]);

export async function readTranscript(options: TranscriptOptions, context: JobContext): Promise<Transcript> {
  const isWanted = parseTurnRange(options.turns ?? "..");
  const { run, row, rollout: named, notes } = await findAddress(options.address, options.id, context);
  const read = await run.readAttempt(attemptIdAt(run.table, row));
  const attempt = context.redactor ? redactAttempt(read, context.redactor) : read;
  const listed = chooseRollouts(attempt, options.rollout ?? named);
  const sharedTurns = (rollout: Rollout): number =>
    listed.indexOf(rollout) > 0 ? countSharedTurns(listed[0]?.turns ?? [], rollout.turns) : 0;
  const turns = listed.flatMap((rollout) => {
    const shared = sharedTurns(rollout);
    return turnsOf(rollout).filter(({ turn }) => turn >= shared && isWanted(turn, rollout.turns.length));
  });
  const longest = Math.max(0, ...listed.map((rollout) => rollout.turns.length));
  if (turns.length === 0 && longest > 0)
    throw new UsageError(
      `--turns ${options.turns ?? ""} is out of range. Turns are numbered from 0 to ${longest - 1}.`,
    );
  const unlisted = options.rollout === undefined ? attempt.rollouts.length - listed.length : 0;
  return {
    address: addressOf(run, row),
    run: displayPath(await wholeRunPath(run.located)),
    source: run.card.source,
    attempt: attempt.id,
    task: attempt.task,
    label: attempt.label,
    fields: Object.fromEntries(
      Object.entries({ ...attempt.numbers, ...attempt.fields }).filter(
        ([name, value]) => !RUN_FIELDS.has(name) && value !== LONG_TEXT,
      ),
    ),
    flags: unlessEmpty(attempt.flags),
    rollouts: attempt.rollouts.map((rollout) => rolloutOf(attempt, rollout, sharedTurns(rollout))),
    turns,
    questions: unlessEmpty(
      informativeFirst(attempt.checklist, listed).map((question) => questionOf(question, listed)),
    ),
    details: detailsOf(attempt.details),
    notes: [
      ...notes,
      ...(unlisted > 0
        ? [`Not shown: the turns of ${plural(unlisted, "other rollout")}. Select one with --rollout.`]
        : []),
    ],
  };
}

function chooseRollouts({ rollouts }: Attempt, wanted: string | undefined): Rollout[] {
  if (wanted === undefined) return rollouts.filter(({ role }) => role !== "reference");
  const byId = rollouts.filter(({ id }) => id === wanted);
  const chosen = byId.length > 0 ? byId : rollouts.filter(({ side }) => side === wanted);
  if (chosen.length > 0) return chosen;
  throw new UsageError(
    `There is no rollout "${wanted}" here. Use one of: ${rollouts.map(({ id }) => id).join(", ")}.`,
  );
}

function countSharedTurns(first: Turn[], other: Turn[]): number {
  const divergence = other.findIndex(
    ({ origin, role, text }, at) =>
      origin !== "prefix" || role !== first[at]?.role || text !== first[at].text,
  );
  return divergence < 0 ? other.length : divergence;
}

function rolloutOf({ marks, labels }: Attempt, rollout: Rollout, sharedTurns: number): TranscriptRollout {
  const { id, side, role, score } = rollout;
  return {
    id,
    side,
    role,
    score,
    uncounted_score: rollout.uncountedScore ?? undefined,
    parts: unlessEmpty(rollout.parts),
    labels: unlessEmpty({ ...labels?.[id]?.numbers, ...labels?.[id]?.fields }),
    flags: unlessEmpty(rollout.flags),
    mark: marks?.[id],
    model: rollout.model ?? undefined,
    tokens: rollout.tokens ?? undefined,
    turn_count: rollout.turns.length,
    reply_count: rollout.replies,
    shared_turns: sharedTurns || undefined,
    absence: rollout.absence ?? undefined,
    details: detailsOf(rollout.details),
  };
}

function turnsOf({ id, turns }: Rollout): TranscriptTurn[] {
  /** For each turn, the tool calls of the latest assistant turn on its branch. */
  const openCalls: Turn["toolCalls"][] = [];
  return turns.map((turn, index) => {
    const { parent, role, origin, payload, toolCalls, answers } = turn;
    openCalls.push(role === "assistant" ? toolCalls : openCalls[parent ?? -1]);
    return {
      rollout: id,
      turn: index,
      parent: (parent ?? -1) === index - 1 ? undefined : parent,
      role,
      origin,
      speaker: turn.speaker === role ? undefined : turn.speaker,
      reply: turn.reply ?? undefined,
      result_of: openCalls[index]?.[answers ?? -1]?.name,
      reasoning: turn.reasoning ?? undefined,
      text: payload ? turn.text.slice(...payload) : turn.text,
      tool_calls: unlessEmpty(
        toolCalls?.map((call) => ({ name: call.name, arguments: call.exactArguments ?? call.arguments })),
      ),
      images: unlessEmpty(turn.images)?.length,
      flags: unlessEmpty(turn.flags),
    };
  });
}

/** Puts the most informative questions first, since a checklist is long and a reader may stop early. */
function informativeFirst(questions: Question[], [first, second]: Rollout[]): Question[] {
  if (!first) return questions;
  const failedFirst = questions.toSorted(
    (one, other) => (valueOf(one, first.id) ?? 1) - (valueOf(other, first.id) ?? 1),
  );
  return second
    ? rankQuestions(failedFirst, first.id, second.id).map(({ question }) => question)
    : failedFirst;
}

function questionOf({ id, text, weight, answers }: Question, listed: Rollout[]): TranscriptQuestion {
  return {
    id,
    text,
    weight,
    answers: listed.flatMap(({ id: rollout }) =>
      (answers[rollout] ?? []).map((answer) => ({ rollout, ...answer })),
    ),
  };
}

function detailsOf(reports: Report[] = []): Details | undefined {
  const entriesOf = (block: ReportBlock): [string, Details[string][string]][] => {
    if (block.kind === "facts") return block.facts.map(({ label, value }) => [label, value]);
    if (block.kind !== "table") return [[block.label || "text", block.text]];
    const { columns, rows } = block;
    const objects = rows.map((row) => Object.fromEntries(columns.map((name, own) => [name, row[own] ?? ""])));
    return [["table", objects]];
  };
  return unlessEmpty(byName(reports.map(({ title, blocks }) => [title, byName(blocks.flatMap(entriesOf))])));
}

/** Numbers any duplicate names. */
function byName<Value>(entries: [string, Value][]): Record<string, Value> {
  const occurrenceOf = counter();
  return Object.fromEntries(
    entries.map(([name, value]) => {
      const occurrence = occurrenceOf(name);
      return [occurrence === 1 ? name : `${name} (${occurrence})`, value];
    }),
  );
}

function unlessEmpty<Value extends object>(value: Value | undefined): Value | undefined {
  return value && Object.keys(value).length > 0 ? value : undefined;
}
