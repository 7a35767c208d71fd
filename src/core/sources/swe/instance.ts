import { formatDollars, grouped } from "../../../lib/text";
import type { Flag } from "../../rollouts/model";
import type { RecordFile } from "../../rollouts/record-format";
import { factBlock, type ReportBlock, sections, table } from "../../rollouts/report";
import { conversationFacts, isInstanceId, taskOfPrompt } from "../evals/conversation";
import type { EvalSample, EvalTranscript } from "../evals/sample";
import { type MessageNode, turnsOfNodes } from "../turns";
import { type InstanceReport, patchHash, readReport, type Verdict } from "./reports";

/** One rollout on an instance, from either agent. */
export interface Instance {
  id: string | null;
  nodes: MessageNode[];
  /** For each node, the shell command that the agent parsed from its text. */
  actions?: (string | undefined)[];
  /** Null while the agent is running. */
  exitStatus: string | null;
  patch: string | null;
  model: string | null;
  cost: number | null;
  inputTokens: number | null;
  outputTokens: number | null;
}

/** The evaluation's result for one instance. It is the `settings` of the instance's record. */
export interface Grade {
  verdict: Verdict | null;
  report: string | null;
  /** The hash of the tested patch. If the trajectory's patch differs, the verdict does not apply. */
  testedPatch: string | null;
}

const LIMIT = /exit_(cost|context|total_execution_time|command_timeout)|(Limits?|Time|Context\w*)Exceeded/i;
const OWN_END = /^submitted$|exit_(format|forfeit|command)\b|FormatError/i;
// mini-swe-agent's XML prompts ask for commands in this tag.
const COMMAND_TAG = "mswea_bash_command";
const LISTED_TESTS = 200;

function verdictOf(
  { patch, exitStatus }: Instance,
  grade: Grade | undefined,
): Verdict | "other patch" | null {
  if (!grade) return null;
  if (grade.testedPatch !== null && grade.testedPatch !== patchHash(patch ?? "")) return "other patch";
  // The harness writes no report for an empty patch.
  return grade.verdict ?? (exitStatus !== null && !patch?.trim() ? "empty patch" : null);
}

export function sampleOf(instance: Instance, { key, settings }: RecordFile): EvalSample {
  const { id, nodes, exitStatus: status, model } = instance;
  const verdict = verdictOf(instance, settings as Grade | undefined);
  const task = id ?? key;
  const isLimit = status !== null && LIMIT.test(status);
  const hasCrashed = status !== null && !isLimit && !OWN_END.test(status);
  const flags: Flag[] =
    verdict === "other patch"
      ? [{ name: "unscored", detail: "The report is for a different patch. Evaluate this patch again." }]
      : [];
  return {
    id: key,
    ...(id !== null || isInstanceId(key) ? { task } : taskOfPrompt(nodes)),
    benchmark: isInstanceId(task) ? "SWE-bench" : null,
    ...conversationFacts(nodes),
    score:
      verdict === null || verdict === "error" || verdict === "other patch"
        ? null
        : Number(verdict === "resolved"),
    failure:
      verdict === "error"
        ? "SWE-bench could not evaluate this patch."
        : hasCrashed && verdict !== "resolved"
          ? `The agent stopped with ${status}.`
          : null,
    limit: status === null ? undefined : isLimit && status,
    flags,
    model,
    tokens: instance.outputTokens,
    fields: {
      error: verdict === "error" ? "evaluation" : hasCrashed && verdict !== "resolved" ? status : undefined,
      repo: isInstanceId(task) ? task.replace(/-\d+$/, "").replace("__", "/") : null,
      exit_status: status,
      verdict,
      cost: instance.cost,
      input_tokens: instance.inputTokens,
    },
  };
}

export async function transcriptOf(instance: Instance, { settings }: RecordFile): Promise<EvalTranscript> {
  const { nodes, patch, cost, inputTokens, outputTokens } = instance;
  const grade = settings as Grade | undefined;
  const verdict = verdictOf(instance, grade);
  const report = grade?.report && verdict !== "other patch" ? await readReport(grade.report) : null;
  return {
    turns: turnsOfNodes(nodes).map((turn, at) =>
      turn.origin === "model" ? { ...turn, commandTag: COMMAND_TAG, action: instance.actions?.[at] } : turn,
    ),
    details: sections({
      Instance: factBlock({
        Verdict: verdict ?? "not evaluated",
        "Exit status": instance.exitStatus,
        Model: instance.model,
        Cost: cost === null ? null : formatDollars(cost),
        "Input tokens": inputTokens === null ? null : grouped(inputTokens),
        "Output tokens": outputTokens === null ? null : grouped(outputTokens),
      }),
      Tests: report && !("problem" in report) ? testBlocks(report) : [],
      Patch: patch === null ? [] : [{ kind: "diff", label: "", text: patch }],
    }),
  };
}

function testBlocks({ tests_status: status }: InstanceReport): ReportBlock[] {
  const groups = Object.entries(status ?? {}).filter(
    ([, { success, failure }]) => success.length + failure.length > 0,
  );
  return [
    ...table(
      ["Tests", "Passed", "Failed"],
      groups.map(([name, { success, failure }]) => [name, grouped(success.length), grouped(failure.length)]),
    ),
    ...groups.flatMap(([name, { failure }]): ReportBlock[] => {
      const more =
        failure.length > LISTED_TESTS ? [`… and ${grouped(failure.length - LISTED_TESTS)} more`] : [];
      const text = [...failure.slice(0, LISTED_TESTS), ...more].join("\n");
      return failure.length === 0 ? [] : [{ kind: "text", label: `Failed in ${name}`, text }];
    }),
  ];
}
