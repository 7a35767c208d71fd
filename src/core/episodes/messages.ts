import * as z from "zod";
import { incidental, shownText } from "../../lib/formats/fields";
import { parseJson } from "../../lib/formats/json";
import type { Message, Tool } from "./episode";

/** Messages and tools, in every form that verifiers has written. No figure depends on them, so an odd one is shown as its JSON. */

const ROLES: Record<string, Message["role"]> = {
  system: "system",
  developer: "system",
  assistant: "assistant",
  tool: "tool",
  function: "tool",
};

const part = z.object({
  type: shownText,
  text: shownText,
  image_url: incidental(z.union([z.string(), z.object({ url: z.string() }).transform(({ url }) => url)])),
});

const invocation = z.object({ name: shownText, arguments: z.unknown().optional() });
const toolCall = invocation.extend({ id: shownText, function: incidental(invocation) });

export const messageSchema: z.ZodType<Message> = z
  .object({
    role: shownText,
    content: z.unknown().optional(),
    reasoning_content: shownText,
    thinking_blocks: incidental(z.array(z.object({ thinking: shownText }))),
    tool_calls: incidental(z.array(z.unknown())),
    tool_call_id: shownText,
  })
  .transform((message) => {
    const role = message.role?.toLowerCase() ?? "";
    const thinking = message.thinking_blocks?.flatMap((block) => block.thinking ?? []).join("\n");
    return {
      role: (Object.hasOwn(ROLES, role) ? ROLES[role] : null) ?? "user",
      ...readContent(message.content),
      reasoning: [message.reasoning_content, thinking].find(Boolean) ?? null,
      toolCalls: message.tool_calls?.map(readToolCall) ?? [],
      toolCallId: message.tool_call_id,
    };
  });

export function plainMessage(role: Message["role"], text: string): Message {
  return { role, text, images: [], reasoning: null, toolCalls: [], toolCallId: null };
}

const definition = z.object({ name: z.string(), description: shownText, parameters: z.unknown().optional() });

export const toolsSchema: z.ZodType<Tool[]> = z
  .array(z.union([definition, z.object({ function: definition }).transform((nested) => nested.function)]))
  .transform((tools) => tools.map(({ name, description, parameters }) => ({ name, description, parameters })))
  .catch([]);

export function readContent(content: unknown): Pick<Message, "text" | "images"> {
  if (!Array.isArray(content)) return { text: asText(content), images: [] };
  const [texts, images]: [string[], string[]] = [[], []];
  for (const item of content as unknown[]) {
    const { type, text, image_url: url } = part.safeParse(item).data ?? {};
    if (url) images.push(url);
    else texts.push(text ?? (type === "input_audio" ? "[audio]" : asText(item)));
  }
  return { text: texts.join("\n"), images };
}

/** v0 wrote each call as an object, and later as a string of JSON; nested under `function`, and later flat. */
function readToolCall(written: unknown): Message["toolCalls"][number] {
  const call = toolCall.safeParse(typeof written === "string" ? parsedOrNull(written) : written).data;
  const { name, arguments: given } = call?.function ?? call ?? { name: null, arguments: written };
  return { id: call?.id ?? null, name: name ?? "tool", arguments: asText(given) };
}

function parsedOrNull(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return null;
  }
}

function asText(value: unknown): string {
  return typeof value === "string"
    ? value
    : value === null || value === undefined
      ? ""
      : JSON.stringify(value);
}
