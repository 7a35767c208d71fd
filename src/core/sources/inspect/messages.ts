import * as z from "zod";
import { incidental, shownText } from "../../../lib/formats/fields";
import { capitalized, joinParts } from "../../../lib/text";
import type { Message } from "../messages";
import type { InspectSample } from "./sample";

/** Inspect's chat messages. No figure depends on them, so a malformed one is shown as JSON. */

const part = z.object({
  type: z.string(),
  text: shownText,
  image: shownText,
  reasoning: shownText,
  summary: shownText,
  redacted: incidental(z.boolean()),
  // A tool that the provider ran.
  name: shownText,
  arguments: shownText,
  result: shownText,
  error: shownText,
});

const message = z.object({
  role: z.enum(["system", "user", "assistant", "tool"]),
  content: z.unknown().optional(),
  source: shownText,
  reasoning: shownText,
  tool_calls: incidental(
    z.array(z.object({ id: shownText, function: shownText, arguments: z.unknown().optional() })),
  ),
  tool_call_id: shownText,
  error: incidental(z.object({ type: shownText, message: shownText })),
  tool_error: shownText,
});

export type InspectMessage = z.infer<typeof message>;

const ATTACHMENT = /^(?:attachment|tc):\/\/(.+)$/;

/** A few-shot example has the assistant's role too. */
export function isReply({ role, source }: InspectMessage): boolean {
  return role === "assistant" && source !== "input";
}

/** A solver may set the output and leave the messages as they were, and one that fails early leaves none. */
export function conversationOf(sample: InspectSample): InspectMessage[] {
  const messages = sample.messages?.length ? messagesIn(sample.messages) : inputOf(sample);
  const last = sample.output?.choices[0]?.message;
  return last === undefined || messages.some(isReply) ? messages : [...messages, ...messagesIn([last])];
}

/** Each text of the input, with the placeholders that a summary uses for images and the like. */
export function inputTexts(sample: InspectSample): { role: string; text: string }[] {
  if (typeof sample.input === "string") return [{ role: "user", text: resolved(sample.input, sample) }];
  return inputOf(sample).flatMap(({ role, content }) =>
    partsOf(resolved(content, sample)).map(({ type, text }) => ({
      role,
      text: type === "text" ? (text ?? "") : `(${capitalized(type)})`,
    })),
  );
}

/** Only images that the log contains, since a path depends on the machine. */
export function inputImages(sample: InspectSample): string[] {
  return inputOf(sample)
    .flatMap(({ content }) => (Array.isArray(content) ? partsOf(resolved(content, sample)) : []))
    .flatMap(({ image }) => (image?.startsWith("data:") ? image : []));
}

export function toMessage(written: InspectMessage, sample: InspectSample): Message {
  const { role, content, reasoning, tool_calls: calls, tool_call_id: toolCallId } = resolved(written, sample);
  const texts: string[] = [];
  const images: string[] = [];
  const thoughts = [reasoning];
  let lost: Message["lost"];
  for (const one of partsOf(content)) {
    if (one.type === "text") texts.push(one.text ?? "");
    // Redacted reasoning is encrypted.
    else if (one.type === "reasoning")
      thoughts.push(one.redacted ? one.summary : one.reasoning || one.summary);
    else if (one.image !== null && /^(data|https?):/.test(one.image)) images.push(one.image);
    else {
      texts.push(joinParts([`[${one.name ?? one.type}]`, one.arguments, one.result, one.error], "\n"));
      lost ??= one.type === "image" ? "image" : "other";
    }
  }
  const error = toolErrorOf(written);
  return {
    role,
    // The model is shown the error in place of the result.
    text: joinParts([texts.join("\n"), error !== null && `Error: ${error}`], "\n"),
    images,
    lost,
    reasoning: joinParts(thoughts, "\n") || null,
    toolCalls: (calls ?? []).map((call) => ({
      id: call.id,
      name: call.function ?? "tool",
      arguments: typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments ?? {}),
    })),
    toolCallId,
  };
}

export function toolErrorOf({ error, tool_error: older }: InspectMessage): string | null {
  return error ? (error.message ?? error.type ?? "") : older;
}

/** A copy with each attachment reference replaced by the attachment. */
export function resolved<Value>(value: Value, sample: InspectSample): Value {
  const attachments = sample.attachments ?? sample.transcript?.content;
  const resolve = (one: unknown): unknown => {
    if (typeof one === "string") {
      const key = ATTACHMENT.exec(one)?.[1];
      const content = key === undefined ? null : attachments?.[key];
      return typeof content === "string" ? content : one;
    }
    if (typeof one !== "object" || one === null) return one;
    if (Array.isArray(one)) return one.map(resolve);
    return Object.fromEntries(Object.entries(one).map(([key, inner]) => [key, resolve(inner)]));
  };
  return attachments ? (resolve(value) as Value) : value;
}

function inputOf({ input }: InspectSample): InspectMessage[] {
  const messages = messagesIn(Array.isArray(input) ? input : input ? [{ role: "user", content: input }] : []);
  return messages.map((one) => ({ ...one, source: "input" }));
}

function messagesIn(list: unknown[]): InspectMessage[] {
  return list.map(
    (one) => message.safeParse(one).data ?? message.parse({ role: "user", content: JSON.stringify(one) }),
  );
}

function partsOf(content: unknown): z.infer<typeof part>[] {
  const items: unknown[] = Array.isArray(content) ? content : [content ?? ""];
  return items.map(
    (item) =>
      (typeof item === "object" && part.safeParse(item).data) ||
      part.parse({ type: "text", text: typeof item === "string" ? item : JSON.stringify(item) }),
  );
}
