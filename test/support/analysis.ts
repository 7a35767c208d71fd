import { readFileSync } from "node:fs";
import { OpenRun } from "../../src/core/rollouts/open-run";
import { locateRun } from "../../src/core/rollouts/sources";

export const signal = new AbortController().signal;

export async function openRun(path: string) {
  return (await OpenRun.open(await locateRun(path), signal)).index();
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
