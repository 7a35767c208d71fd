import * as z from "zod";
import { anyObject, incidental, shownNumber, shownText } from "../../../lib/formats/fields";
import { itemsOf, membersOf } from "../../../lib/formats/raw-json";
import { sniffText } from "../../../lib/io/plain-text";
import type { RunSource } from "../../rollouts/run";
import { messageSchema, orJsonText } from "../messages";
import { nodesInOrder } from "../turns";
import type { Instance } from "./instance";
import { sweSource } from "./source";

/** SWE-agent's trajectories. `history` is the conversation, and `trajectory` only repeats it. */

const HEAD_BYTES = 32_768;

const attemptSchema = z.object({
  history: z.array(anyObject),
  info: incidental(
    z.object({
      exit_status: shownText,
      submission: shownText,
      model_stats: incidental(
        z.object({ instance_cost: shownNumber, tokens_sent: shownNumber, tokens_received: shownNumber }),
      ),
    }),
  ),
  replay_config: incidental(
    orJsonText(z.object({ agent: z.object({ model: z.object({ name: shownText }) }) })),
  ),
});

const schema: z.ZodType<Instance> = attemptSchema.transform(({ history, info, replay_config: config }) => ({
  id: null,
  nodes: nodesInOrder(
    history.map((entry) => {
      const { tool_call_ids: ids } = entry;
      return messageSchema.parse(Array.isArray(ids) ? { ...entry, tool_call_id: ids[0] as unknown } : entry);
    }),
    ({ role }, at) => role === "assistant" && history[at]?.is_demo !== true,
  ),
  actions: history.map(({ action }) => (typeof action === "string" ? withoutEditedLines(action) : undefined)),
  exitStatus: info?.exit_status ?? null,
  patch: info?.submission ?? null,
  model: config?.agent.model.name ?? null,
  cost: info?.model_stats?.instance_cost ?? null,
  inputTokens: info?.model_stats?.tokens_sent ?? null,
  outputTokens: info?.model_stats?.tokens_received ?? null,
}));

/** The lines between `edit 1:5` and `end_of_edit` are a file's content, not commands. */
function withoutEditedLines(action: string): string {
  return /\nend_of_\w+\s*$/.test(action) ? action.slice(0, action.indexOf("\n")) : action;
}

/** `history` can be megabytes into the file, so check the keys of the first step. */
async function isOwn(file: string): Promise<boolean> {
  const members = membersOf((await sniffText(file, HEAD_BYTES)).trimStart());
  const [first] = itemsOf(members.get("trajectory") ?? members.get("history"));
  if (first === undefined) return members.has("trajectory") && members.has("history");
  return ["action", "thought", "observation", "role", "agent"].some((key) => membersOf(first).has(key));
}

export const source: RunSource = sweSource({ name: "swe-agent", suffix: ".traj", schema, isOwn });
