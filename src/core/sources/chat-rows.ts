import * as z from "zod";
import { countWhere, groupBy } from "../../lib/collections";
import { withoutSeparators } from "../../lib/formats/separators";
import type { TableRow } from "../containers/columns";
import { containerOf, type TableKind, usesDecimalCommas } from "../containers/tables";
import { RowsByCode, type Words } from "../rollouts/columns";
import type { RecordFormat } from "../rollouts/record-format";
import type { Cell, Row } from "../rollouts/row";
import type { RolloutTable, TaskName } from "../rollouts/table";
import { type ChatLine, chatLineSchema, type Conversation, maskedNodes, turnsOf } from "./chat-line";
import { fingerprintOf, hash, hashMessages, shortened } from "./hashes";
import type { Message } from "./messages";
import { addFields } from "./open-fields";
import { otherColumns } from "./other-columns";
import { uniqueIds } from "./unique-ids";

/** A file of chats as rows of the table. Marks and hold-outs depend on its ids and hashes, so they must never change. */

const LABEL_LENGTH = 80;
const SCORE_COLUMNS = ["score", "chosen_score", "rejected_score"];
// UltraFeedback's names, which are also fields that a query can use.
const SCORE_FIELDS = ["score_chosen", "score_rejected"];

export async function chatFormat(file: string, kind: TableKind): Promise<RecordFormat<ChatLine>> {
  const container = await containerOf(kind);
  const hasDecimalCommas = await usesDecimalCommas(file, kind);
  return {
    version: 5,
    container,
    schema:
      kind === "csv"
        ? z.preprocess((row) => withPlainScores(row as TableRow, hasDecimalCommas), chatLineSchema)
        : chatLineSchema,
    fix: `Fix or remove the ${container.unit}.`,
    rowsOf: () => (line, text, add) => toRows(line, text, kind, hasDecimalCommas).forEach(add),
    textsOf: ({ conversations }) => ({ turns: conversations.flatMap(turnsOf) }),
  };
}

function withPlainScores(row: TableRow, hasDecimalCommas: boolean): TableRow {
  const scores = [...SCORE_COLUMNS, ...SCORE_FIELDS].flatMap((name) =>
    typeof row[name] === "string" ? [[name, withoutSeparators(row[name], hasDecimalCommas)] as const] : [],
  );
  return { ...row, ...Object.fromEntries(scores) };
}

function promptOf({ nodes }: Conversation): Message[] {
  const firstReply = nodes.findIndex(({ isSampled }) => isSampled);
  return (firstReply < 0 ? nodes : nodes.slice(0, firstReply)).map(({ message }) => message);
}

function contentOf(prompt: Message[]): string {
  const asked = prompt.filter(({ role }) => role === "user");
  return hash(JSON.stringify([[], asked.map((message) => [message.text, message.images])]));
}

function toRows(
  { task, conversations, literal = conversations, rest }: ChatLine,
  text: string,
  kind: TableKind,
  hasDecimalCommas: boolean,
): Row[] {
  const literalPrompt = promptOf(literal[0]);
  // Without a question, all rows of a file would become one task.
  const asksNothing = literalPrompt.every(({ text, images }) => text === "" && images.length === 0);
  const prompt = asksNothing ? promptOf(conversations[0]) : literalPrompt;
  const asked = prompt.filter(({ role }) => role === "user");
  const content = contentOf(prompt);
  const fields: Record<string, Cell> = {};
  addFields(fields, otherColumns(rest, SCORE_COLUMNS, kind, hasDecimalCommas));
  const attempt: Row = {
    id: hash(text),
    fingerprints: fingerprintOf(
      { index: null, content: asksNothing ? contentOf(literalPrompt) : content },
      literal.flatMap((own) => own.nodes),
    ),
    ...(prompt.length > 0 && {
      question: hashMessages(asked),
      context: hashMessages(prompt.filter(({ role }) => role !== "user")),
    }),
    isEndUnknown: true,
    fields,
    own: {
      // Rows exported from one rollout share only the first question.
      opening: hash(JSON.stringify(task === null ? [content, prompt] : [task, asked[0]])),
      content,
      task,
      title: shortened(task?.length ? task : (asked.at(-1)?.text ?? ""), LABEL_LENGTH),
    },
  };
  return conversations.map((conversation, at) => {
    const { name, score } = conversation;
    return {
      ...attempt,
      follows: at > 0,
      rollout: name,
      side: name,
      ...(name === "rejected" ? { role: "judge", uncountedScore: score } : { role: "policy", score }),
      replies: countWhere(maskedNodes(conversation), ({ isSampled }) => isSampled),
      parts: score === null ? undefined : { score },
    };
  });
}

interface ChatTask {
  id: string;
  rows: Uint32Array;
  content: string;
  details: Record<string, string>;
}

/** Rows with the same opening are one task. */
export function finishTable(table: RolloutTable): RolloutTable {
  const tasks = (): ChatTask[] => table.once("chat tasks", () => findTasks(table));
  const ofTasks = (wordOf: (task: ChatTask) => string): Words => ({
    codes: table.words("own.opening").codes,
    values: ["", ...tasks().map(wordOf)],
  });
  table.deriveWords("id", () => uniqueIds(table));
  table.deriveWords("task", () => ofTasks(({ id }) => id));
  table.deriveWords("label", () => ofTasks(({ id, rows }) => table.word("own.title", rows[0] ?? 0) || id));
  table.nameTask = (_, row): TaskName => {
    const { content, details } = tasks()[(table.words("own.opening").codes[row] ?? 0) - 1] as ChatTask;
    const entries = Object.entries(details);
    return {
      key: ` ${content}${entries.length > 0 ? ` ${hash(JSON.stringify(entries))}` : ""}`,
      identity: { content, subject: content, details },
    };
  };
  table.setConstant("rubric", table.hasSets("parts") ? "1 score" : "none");
  return table;
}

/** In the order of the codes of `own.opening`. */
function findTasks(table: RolloutTable): ChatTask[] {
  const { codes, values } = table.words("own.opening");
  const members = new RowsByCode(codes, values.length);
  const ids = new Set<string>();
  const tasks = values.slice(1).map((opening, at): ChatTask => {
    const rows = members.of(at + 1);
    let id = opening.slice(0, 8);
    if (ids.has(id)) id += `-${hash(JSON.stringify([null, [opening], {}])).slice(0, 8)}`;
    ids.add(id);
    return { id, rows, content: table.word("own.content", rows[0] ?? 0), details: {} };
  });
  for (const twins of groupBy(tasks, ({ content }) => content).values())
    if (twins.length > 1) disambiguate(table, twins);
  return tasks;
}

/** Distinguishes tasks that have the same question, by the first detail that differs for all of them. */
function disambiguate(table: RolloutTable, twins: ChatTask[]): void {
  const candidates: Record<string, (task: ChatTask) => string> = {
    "task key": ({ rows }) => table.word("own.task", rows[0] ?? 0),
    "system prompt": ({ rows }) => {
      const [only = "", other] = new Set(
        Array.from(rows, (row) => table.word("context", row)).filter(Boolean),
      );
      return other === undefined ? only : "";
    },
    "example id": ({ id }) => id,
  };
  for (const [name, valueOf] of Object.entries(candidates)) {
    const values = twins.map(valueOf);
    if (new Set(values.filter(Boolean)).size < twins.length) continue;
    for (const [at, { details }] of twins.entries()) details[name] = values[at] ?? "";
    return;
  }
}
