import { membersOf, rawArray, type RawJson, rawObject } from "../../lib/formats/raw-json";
import type { Rollout, Turn } from "../rollouts/model";
import type { Reason } from "./options";

/** Turns as the messages that chat templates take. */

/** From the root down to this turn. */
export function pathTo(turns: Turn[], index: number): Turn[] {
  const path = new Set<Turn>();
  for (let turn = turns[index]; turn && !path.has(turn); turn = turns[turn.parent ?? -1]) path.add(turn);
  return [...path].reverse();
}

/** Why no trainer could be given these turns, or null. */
export function faultIn(path: Turn[]): Reason | null {
  if (path.some(({ images }) => images?.length)) return "images";
  return path.some(({ toolCalls }) => toolCalls?.some((call) => argumentsOf(call.arguments) === null))
    ? "bad-arguments"
    : null;
}

/** `more` adds members to each, such as a mask. Reasoning has no tags, which the template adds. */
export function toMessages(path: Turn[], more: (turn: Turn) => [string, RawJson][] = () => []): RawJson[] {
  let calls: Turn["toolCalls"];
  return path.map((turn) => {
    const { role, reasoning, text, toolCalls = [], answers } = turn;
    if (role === "assistant") calls = toolCalls;
    const answered = calls?.[answers ?? -1];
    const plain = {
      role,
      reasoning_content: reasoning ?? undefined,
      content: text,
      name: answered?.name,
      tool_call_id: answered?.id ?? undefined,
    };
    const members = membersOf(JSON.stringify(plain));
    const written = toolCalls.map(({ id, name, arguments: given }) =>
      rawObject([
        ...membersOf(JSON.stringify({ id: id ?? undefined, type: "function" })),
        [
          "function",
          rawObject([
            ["name", JSON.stringify(name)],
            ["arguments", argumentsOf(given) ?? "{}"],
          ]),
        ],
      ]),
    );
    if (written.length > 0) members.set("tool_calls", rawArray(written));
    return rawObject([...members, ...more(turn)]);
  });
}

export function toolsMember({ tools = [] }: Rollout): [string, RawJson][] {
  const definitions = tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description: description ?? undefined, parameters },
  }));
  return tools.length > 0 ? [["tools", JSON.stringify(definitions)]] : [];
}

/** All that a model would see of it. The ids of tool calls differ in every rollout. */
export function contentOf({ role, text, reasoning, toolCalls = [], images = [] }: Turn): string {
  return JSON.stringify([
    role,
    text,
    reasoning,
    toolCalls.map((call) => [call.name, call.arguments]),
    images,
  ]);
}

export function lengthOf(path: Turn[]): number {
  return path.reduce(
    (total, { text, reasoning, toolCalls = [] }) =>
      total +
      text.length +
      (reasoning?.length ?? 0) +
      toolCalls.reduce((own, call) => own + call.arguments.length, 0),
    0,
  );
}

/** As an object, since a string crashes the template, and with its numbers as they were written. */
function argumentsOf(written: string): RawJson | null {
  const text = written.trim() || "{}";
  try {
    JSON.parse(text);
    // In valid JSON a line break can only be between values.
    return text.startsWith("{") ? text.replace(/[\r\n]+/g, " ") : null;
  } catch {
    return null;
  }
}
