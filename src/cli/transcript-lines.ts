import type { Flag } from "../core/rollouts/model";
import { formatReward } from "../core/rollouts/wording";
import type {
  Details,
  Transcript,
  TranscriptQuestion,
  TranscriptRollout,
  TranscriptTurn,
} from "../core/transcript/model";
import { layOutArguments } from "../core/viewer/turn-views";
import { figure, joinParts, oneLine, plural, sliceWhole } from "../lib/text";

/** Lays out a transcript for a terminal. All text from a file is indented, so it cannot be mistaken for a heading. */

export type Style = "plain" | "heading" | "model" | "call" | "faint";

interface Line {
  text: string;
  style: Style;
}

/** How much of a text is shown, counting its start and its end together. */
interface Limit {
  lines: number;
  characters: number;
}

const MODEL_TEXT: Limit = { lines: 120, characters: 10_000 };
const OTHER_TEXT: Limit = { lines: 30, characters: 2400 };
const NO_LIMIT: Limit = { lines: Infinity, characters: Infinity };
// Colour codes in a command's output are removed. Any other escape is shown as a visible symbol.
// eslint-disable-next-line no-control-regex
const COLOUR_CODE = /\x1b\[[\d;]*[mK]/g;
const BLANK: Line = { text: "", style: "plain" };

export function layOutTranscript(transcript: Transcript, { isFull }: { isFull: boolean }): Line[] {
  const { address, label, task, fields, flags, rollouts, turns, questions = [], details } = transcript;
  const limitOf = (usual: Limit): Limit => (isFull ? NO_LIMIT : usual);
  const isSeveral = rollouts.length > 1;
  const listed = rollouts.filter(
    ({ id, absence }) => !!absence || turns.some(({ rollout }) => rollout === id),
  );
  return [
    heading(address),
    ...indented(joinParts([oneLine(label), task !== label && `task ${oneLine(task)}`])),
    ...indented(describeValues(fields), "faint"),
    ...flagLines(flags),
    ...rollouts.flatMap((rollout) => scoreLines(rollout, isSeveral)),
    ...listed.flatMap((rollout) => [
      ...(isSeveral ? [BLANK, heading(`══ ${rollout.id} · ${describeScore(rollout)}`)] : []),
      ...indented(rollout.absence ?? "", "faint"),
      ...indented(
        rollout.shared_turns ? `It starts with the same ${plural(rollout.shared_turns, "turn")}.` : "",
        "faint",
      ),
      ...turns.filter((turn) => turn.rollout === rollout.id).flatMap((turn) => turnLines(turn, limitOf)),
      ...detailLines(rollout.details, limitOf(OTHER_TEXT)),
    ]),
    ...(questions.length > 0 ? [BLANK, heading("══ Judges")] : []),
    ...questions.flatMap((question) => questionLines(question, isSeveral, limitOf(OTHER_TEXT))),
    ...detailLines(details, limitOf(OTHER_TEXT)),
  ];
}

function scoreLines(rollout: TranscriptRollout, isSeveral: boolean): Line[] {
  const { id, parts, labels, mark, turn_count: turnCount, reply_count: replies, tokens, flags } = rollout;
  const summary = joinParts([
    describeScore(rollout),
    describeValues({ ...parts, ...labels }),
    turnCount > 0 &&
      joinParts(
        [replies !== undefined && plural(replies, "reply", "replies"), plural(turnCount, "turn")],
        " in ",
      ),
    tokens !== undefined && plural(tokens, "token"),
    mark && joinParts([`marked ${mark.verdict ?? "with a note"}`, oneLine(mark.note)], ": "),
  ]);
  return [...indented(isSeveral ? `${oneLine(id)}: ${summary}` : summary), ...flagLines(flags)];
}

function describeScore({ score, uncounted_score: uncounted }: TranscriptRollout): string {
  if (score !== null) return `score ${formatReward(score)}`;
  return uncounted === undefined ? "no score" : `score ${formatReward(uncounted)} (not counted)`;
}

function describeValues(values: Record<string, string | number>): string {
  const describe = (value: string | number): string =>
    typeof value === "number" ? figure(value) : oneLine(value.replaceAll("\n", ", "));
  return joinParts(Object.entries(values).map(([name, value]) => `${oneLine(name)} ${describe(value)}`));
}

function flagLines(flags: Flag[] = []): Line[] {
  return flags.flatMap(({ name, detail }) =>
    indented(oneLine(joinParts([`! ${name}`, detail], ": ")), "call"),
  );
}

function turnLines(turn: TranscriptTurn, limitOf: (usual: Limit) => Limit): Line[] {
  const { origin, parent, reasoning = "", tool_calls: calls = [], images } = turn;
  const limit = limitOf(origin === "model" ? MODEL_TEXT : OTHER_TEXT);
  const shown = (text: string): string => shortened(text, limit, `--turns ${turn.turn} --full`);
  const title = joinParts([
    `── ${turn.turn} ${describeWriter(turn)}`,
    parent !== undefined && (parent === null ? "a new conversation" : `branches from turn ${parent}`),
  ]);
  const body = [
    ...(reasoning.trim() === "" ? [] : indented("reasoning", "faint")),
    ...indented(shown(reasoning), "faint", "  │ "),
    ...indented(shown(turn.text)),
    ...indented(images ? `[${plural(images, "image")}]` : "", "faint"),
    ...calls.flatMap((call) => [
      ...indented(`→ ${oneLine(call.name)}`, "call"),
      ...indented(shown(layOutArguments({ id: null, ...call }) ?? call.arguments), "plain", "    "),
    ]),
  ];
  return [
    BLANK,
    { text: oneLine(title), style: origin === "model" ? "model" : "heading" },
    ...(body.length > 0 ? body : indented("(empty)", "faint")),
    ...flagLines(turn.flags),
  ];
}

function describeWriter({ role, origin, speaker, reply, result_of: tool }: TranscriptTurn): string {
  if (tool !== undefined) return `result of ${tool}`;
  const name = speaker ?? (origin === "environment" && role === "user" ? "output" : role);
  return joinParts([
    name,
    reply !== undefined && `reply ${reply}`,
    role === "assistant" && origin === "prefix" && "part of the prompt",
    origin === "harness" && "added by the harness",
  ]);
}

function questionLines({ text, answers }: TranscriptQuestion, isSeveral: boolean, limit: Limit): Line[] {
  const hasJudges = new Set(answers.map(({ judge }) => judge)).size > 1;
  return [
    BLANK,
    ...indented(shortened(text, limit), "heading"),
    ...answers.flatMap(({ rollout, judge, label, reason }) => {
      const answer = joinParts([joinParts([isSeveral && rollout, hasJudges && judge], ", "), label], ": ");
      return indented(joinParts([oneLine(answer), shortened(reason, limit)], " – "), "plain", "    ");
    }),
  ];
}

function detailLines(details: Details = {}, limit: Limit): Line[] {
  return Object.entries(details).flatMap(([title, entries]) => [
    BLANK,
    heading(`── ${title}`),
    ...Object.entries(entries).flatMap(([label, value]) => {
      if (typeof value !== "string") return indented(shortened(value.map(describeValues).join("\n"), limit));
      const text = shortened(value, limit);
      if (label === "text") return indented(text);
      return text.includes("\n")
        ? [...indented(`${oneLine(label)}:`), ...indented(text, "plain", "    ")]
        : indented(joinParts([oneLine(label), text], ": "));
    }),
  ]);
}

/** Keeps the start and the end, since a command's result is usually in its last lines. */
function shortened(written: string, { lines, characters }: Limit, flags: string = "--full"): string {
  const text = written.replace(COLOUR_CODE, "").replace(/\r+\n/g, "\n").trimEnd().replace(/^\n+/, "");
  const all = text.split("\n");
  // Not worth truncating if it would save very little.
  if (all.length <= 1.2 * lines && text.length <= 1.2 * characters) return text;
  const head = sliceWhole(all.slice(0, (2 * lines) / 3).join("\n"), 0, Math.floor((2 * characters) / 3));
  const lastLines = all.slice(-lines / 3).join("\n");
  const tailStart = Math.max(
    head.length,
    text.length - Math.min(lastLines.length, Math.floor(characters / 3)),
  );
  const hidden = text.slice(head.length, tailStart).trim().split("\n").length;
  const amount = hidden > 1 ? plural(hidden, "line") : plural(tailStart - head.length, "character");
  return `${head}\n… ${amount} omitted. To see everything, add ${flags}\n${sliceWhole(text, tailStart, text.length)}`;
}

function heading(text: string): Line {
  return { text: oneLine(text), style: "heading" };
}

function indented(text: string, style: Style = "plain", margin: string = "  "): Line[] {
  return text === "" ? [] : text.split("\n").map((line) => ({ text: (margin + line).trimEnd(), style }));
}
