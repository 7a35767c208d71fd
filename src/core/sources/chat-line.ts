import * as z from "zod";
import { anyObject, incidental, shownNumber, shownText } from "../../lib/formats/fields";
import type { Turn } from "../rollouts/model";
import { toStandardColumns } from "./dataset-shapes";
import { noteMediaColumns } from "./media-columns";
import {
  decodeConversations,
  decodeJsonText,
  type Message,
  messageSchema,
  notePlaceholders,
  orJsonText,
  plainMessage,
  type Tool,
  toolsSchema,
} from "./messages";
import { type MessageNode, nodesInOrder, turnsOfNodes } from "./turns";

/**
 * A row of training data: `messages`, `prompt` and `completion`, or `chosen` and `rejected`. Other shapes are
 * converted.
 */
export interface ChatLine {
  /** The source task, in an exported row. */
  task: string | null;
  /** The conversation that is trained on comes first. */
  conversations: [Conversation, ...Conversation[]];
  /**
   * The row read from its standard columns alone, if that is possible and gives a different result. Hashes are computed
   * from this, since marks and hold-outs depend on them.
   */
  literal?: ChatLine["conversations"];
  tools: Tool[];
  /** The row's other columns. */
  rest: Record<string, unknown>;
}

export interface Conversation {
  name: "messages" | "completion" | "chosen" | "rejected";
  /** A trainer learns from the sampled nodes, except the `masked` ones. */
  nodes: MessageNode[];
  /** The indexes of replies masked by a key other than `train` or `weight`. Hashes still count them as sampled. */
  masked?: number[];
  score: number | null;
}

const conversation = (role: Message["role"]): z.ZodType<Message[] | undefined> =>
  z
    .union([z.array(messageSchema), z.string().transform((text) => [plainMessage(role, text)])], {
      error: "expected text or a list of messages",
    })
    .optional();

const masks = z
  .array(orJsonText(z.object({ train: incidental(z.boolean()), weight: shownNumber })))
  .catch([]);

// The names that ms-swift, Axolotl and slime use. torchtune's is `masked`, with the opposite meaning.
const MASK_KEYS = ["loss", "training", "step_loss_mask"];

const columns = z
  .looseObject({
    prompt: conversation("user"),
    completion: conversation("assistant"),
    chosen: conversation("assistant"),
    rejected: conversation("assistant"),
    messages: z.array(z.unknown()).optional(),
    tools: toolsSchema,
    task: shownText,
  })
  .refine(
    ({ messages, prompt, completion, chosen, rejected }) =>
      Boolean(messages ?? (prompt && completion) ?? (chosen && rejected)),
    'expected "messages", "conversations", a "prompt" and a "completion", an "instruction" and an "output", or "chosen" and "rejected"',
  );

const standardLine: z.ZodType<ChatLine> = anyObject
  .transform(decodeConversations)
  .pipe(columns)
  .transform(({ prompt = [], completion = [], chosen, rejected, messages, tools, task, ...rest }) => {
    const afterPrompt = (name: Conversation["name"], own: Message[], score: unknown): Conversation =>
      toConversation(name, noteMediaColumns([...prompt, ...own], rest), (at) => at >= prompt.length, score);
    const marks = masks.parse(messages);
    const isTrained = (at: number): boolean => marks[at]?.train ?? marks[at]?.weight !== 0;
    const conversations: ChatLine["conversations"] =
      chosen && rejected
        ? [
            afterPrompt("chosen", chosen, rest.chosen_score ?? rest.score_chosen),
            afterPrompt("rejected", rejected, rest.rejected_score ?? rest.score_rejected),
          ]
        : messages
          ? [
              {
                ...toConversation(
                  "messages",
                  noteMediaColumns(messages.map(readMessage), rest),
                  isTrained,
                  rest.score,
                ),
                masked: messages.flatMap((message, at) => (isMasked(message) ? at : [])),
              },
            ]
          : [afterPrompt("completion", completion, rest.score)];
    return { task, conversations, tools, rest };
  });

export const chatLineSchema: z.ZodType<ChatLine> = anyObject.transform((written, context) => {
  const standard = toStandardColumns(written);
  const parsed = standardLine.safeParse(standard);
  if (!parsed.success) {
    const [{ message, path } = { message: "", path: [] }] = parsed.error.issues;
    context.addIssue({ code: "custom", message, path });
    return z.NEVER;
  }
  const isStandardToo =
    standard !== written && Boolean(written.messages ?? written.completion ?? written.chosen);
  return isStandardToo
    ? { ...parsed.data, literal: standardLine.safeParse(written).data?.conversations }
    : parsed.data;
});

/** Nothing here was sampled, so a reply that is not trained on is only history. */
export function turnsOf(conversation: Conversation): Turn[] {
  return turnsOfNodes(maskedNodes(conversation)).map((turn) => {
    if (turn.origin === "model")
      return { ...turn, flags: [{ name: "trained", detail: "A trainer learns from this message." }] };
    return turn.origin === "harness" ? { ...turn, origin: "prefix" } : turn;
  });
}

/** The nodes, of which only those that a trainer learns from are sampled. */
export function maskedNodes({ nodes, masked = [] }: Conversation): MessageNode[] {
  if (masked.length === 0) return nodes;
  return nodes.map((node, at) => (masked.includes(at) ? { ...node, isSampled: false } : node));
}

function isMasked(written: unknown): boolean {
  const message = anyObject.safeParse(decodeJsonText(written)).data ?? {};
  return message.masked === true || MASK_KEYS.some((key) => message[key] === false || message[key] === 0);
}

function readMessage(written: unknown): Message {
  return (
    messageSchema.safeParse(written).data ?? {
      ...plainMessage("user", JSON.stringify(written)),
      lost: "other",
    }
  );
}

function toConversation(
  name: Conversation["name"],
  messages: Message[],
  isTrained: (at: number) => boolean,
  score: unknown,
): Conversation {
  const nodes = nodesInOrder(
    messages.map(notePlaceholders),
    ({ role }, at) => role === "assistant" && isTrained(at),
  );
  return { name, nodes, score: shownNumber.parse(score) };
}
