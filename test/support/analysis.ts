import { readFileSync } from "node:fs";
import { join } from "node:path";
import { exportJob } from "../../src/core/export/export-job";
import type { ExportOptions } from "../../src/core/export/options";
import { OpenRun } from "../../src/core/rollouts/open-run";
import { locateRun } from "../../src/core/sources/locate";
import { toLines } from "./episodes";
import { tempFolder, write } from "./files";

export const signal = new AbortController().signal;

export async function openRun(path: string) {
  return OpenRun.read(await locateRun(path), signal);
}

export function attemptsOf(run: OpenRun) {
  return Array.from(run.table.attemptStarts, (row) => run.attemptAt(row));
}

export function readRows(file: string): any[] {
  const lines = readFileSync(file, "utf8").split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

interface EpisodeChoices {
  task?: string;
  index?: number;
  score?: number;
  stop?: string;
  /** What follows the prompt. */
  messages?: Record<string, unknown>[];
}

/** A verifiers episode of one agent. */
export function episode(id: number, choices: EpisodeChoices = {}) {
  const { task = `task ${id}`, index = id, score = 1, stop = "agent_completed" } = choices;
  const { messages = [{ role: "assistant", content: `reply ${id}` }] } = choices;
  const nodes = [{ role: "user", content: task }, ...messages].map((message, at) => ({
    parent: at === 0 ? undefined : at - 1,
    message,
    sampled: message.role === "assistant",
  }));
  const trace = {
    version: 1,
    id: `trace-${id}`,
    task: { type: "Task", data: { idx: index, prompt: task } },
    agent: { config: { model: "example/tiny" }, name: "agent", trainable: true },
    nodes,
    rewards: { correct: { score, weight: 1 } },
    is_completed: true,
    ok: true,
    stop_condition: stop,
    errors: [],
  };
  return { id: `episode-${id}`, env: { id: "invented" }, ok: true, errors: [], traces: [trace] };
}

/** A row of verifiers v0. */
export function v0Row(id: number, changes: Record<string, unknown> = {}) {
  const prompt = [{ role: "user", content: `question ${id}` }];
  return {
    example_id: id,
    prompt,
    completion: [{ role: "assistant", content: `reply ${id}` }],
    reward: 1,
    ...changes,
  };
}

/** Gives the folder. */
export function writeV0(rows: unknown[], folder = tempFolder(), metadata?: object) {
  write(join(folder, "results.jsonl"), toLines(rows));
  if (metadata) write(join(folder, "metadata.json"), JSON.stringify(metadata));
  return folder;
}

export async function exported(
  path: string | string[],
  options: Partial<ExportOptions> = {},
  suffix = "jsonl",
) {
  const out = options.out ?? join(tempFolder(), `rows.${suffix}`);
  const context = { signal, progress: () => undefined, log: () => undefined };
  const summary = await exportJob(
    { as: "sft", paths: [path].flat(), workspace: [], ...options, out },
    context,
  );
  return { ...summary, out, written: suffix === "jsonl" && !options.dryRun ? readRows(out) : [] };
}
