import { countWhere, getOrAdd } from "../../lib/collections";
import { sum } from "../../lib/stats/basic";
import { splitFences } from "../rollouts/fences";
import type { ToolCall, Turn } from "../rollouts/model";
import { CALLS_PREFIX, RUNS_PREFIX, type TEXT_MEASURES } from "./terms";

/** Numbers computed from a rollout's turns, which are not stored in any column. */

const PROBES = 20;
const PROBE_LENGTH = 40;
const SHELLS = /^(sh|shell|zsh|console)$|bash|command/;
const COMMAND_KEYS = ["command", "cmd", "keystrokes"];
const PROGRAM =
  /^\s*(?:\$ )?(?:\w+=\S*\s+|(?:sudo|time|nohup|if|elif|then|else|while|until|do|!|\{)\s+|timeout\s+\S+\s+|\((?!\()\s*)*(?:\S*\/)?([a-z][\w.+-]*)(?=[\s)]|$)/i;
const SHELL_SCRIPT = /\b((?:ba|z)?sh) +-[a-z]*c +(?:'([^']*)'|"([^"\\]*(?:\\[^][^"\\]*)*)")/g;
// The listed options take a value, which is not the program.
const XARGS_OPTIONS = /^(?: +(?:-[adEILnPs] +\S+|-\S+))*/;
const FIND_ACTION = / -(?:exec|ok)(?:dir)? /;
const WRITTEN_CALL = /<tool_call>\s*(?:\{\s*"name"\s*:\s*"|<function=)([^\s"<>]+)/g;
const HERE_DOCUMENT = /<<-?\s*(['"]?)(\w+)\1[^]*?(?:\n[ \t]*\2(?=\s|$)|$)/g;
const QUOTED_OR_COMMENT = /'[^']*'|"[^"\\]*(?:\\[^][^"\\]*)*"?|(?<!\S)#.*/g;
const LONGEST_NAME = 100;

const OWN: Record<keyof typeof TEXT_MEASURES, (own: Turn[], all: Turn[]) => number> = {
  "reply.length": (own) =>
    sum(
      own.map(
        ({ text, reasoning, toolCalls = [] }) =>
          text.length + (reasoning?.length ?? 0) + sum(toolCalls.map((call) => call.arguments.length)),
      ),
    ),
  "reply.empty": (own) =>
    countWhere(own, ({ text, toolCalls = [] }) => !text.trim() && toolCalls.length === 0),
  "reply.repetition": (own) =>
    own.reduce((most, { text, reasoning }) => Math.max(most, repetitionOf((reasoning ?? "") + text)), 0),
  "reply.unclosed": (own) => countWhere(own, ({ flags }) => flags.some(({ name }) => name === "unclosed")),
  "reply.calls": (own) => own.flatMap(toolsCalledIn).length,
  "reply.unanswered": (_, all) => countUnanswered(all),
};

export function measureOf(field: string, turns: Turn[]): number {
  if (turns.length === 0) return NaN;
  const own = turns.filter(({ origin }) => origin === "model");
  if (Object.hasOwn(OWN, field)) return OWN[field as keyof typeof OWN](own, turns);
  return (field.startsWith(CALLS_PREFIX) ? toolUses(own) : programUses(own)).get(field) ?? 0;
}

/** The number of calls to each tool in these turns, keyed by query field name. */
export function toolUses(own: Turn[]): Map<string, number> {
  const names = own.flatMap(toolsCalledIn).map((name) => name.slice(0, LONGEST_NAME));
  return tally(names.map((name) => CALLS_PREFIX + name.replace(/[^\p{L}\p{N}_.+-]/gu, "_")));
}

/** Like `toolUses`, for the programs run by shell commands. */
export function programUses(own: Turn[]): Map<string, number> {
  const commands = own.flatMap(({ text, toolCalls = [], commandTag, action }) =>
    action !== undefined && toolCalls.length === 0
      ? action
      : [
          ...toolCalls.flatMap(commandsOf),
          ...(commandTag || text.includes("```") ? splitFences(text, commandTag) : []).flatMap((block) =>
            block.language !== null && (block.language === commandTag || SHELLS.test(block.language))
              ? block.text
              : [],
          ),
        ],
  );
  return tally(commands.flatMap(programsOf).map((name) => RUNS_PREFIX + name));
}

/** A trainer that flattens a chat leaves the calls in the text, in the chat template's format. */
function toolsCalledIn({ text, toolCalls = [] }: Turn): string[] {
  if (toolCalls.length > 0 || !text.includes("<tool_call>")) return toolCalls.map(({ name }) => name);
  return Array.from(text.matchAll(WRITTEN_CALL), ([, name]) => name as string);
}

function tally(names: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name.toLowerCase(), getOrAdd(counts, name.toLowerCase(), () => 0) + 1);
  return counts;
}

function commandsOf(call: ToolCall): string[] {
  try {
    const given = JSON.parse(call.arguments) as Record<string, unknown>;
    return COMMAND_KEYS.flatMap((key) => commandsIn(given[key]));
  } catch {
    // The model's arguments may not be valid JSON.
    return [];
  }
}

/** A command line, or a list of arguments such as `["bash", "-lc", "ls"]`. */
function commandsIn(value: unknown): string[] {
  const [program, flag, script] = [value].flat();
  const runsScript = /^(\S*\/)?(ba|z)?sh -[a-z]*c$/.test(
    Array.isArray(value) ? [program, flag].join(" ") : "",
  );
  return (runsScript ? [program, script] : [program]).filter((own) => typeof own === "string");
}

function programsOf(command: string): string[] {
  return command
    .replace(HERE_DOCUMENT, "")
    .replace(SHELL_SCRIPT, "$1;$2$3;")
    .replace(QUOTED_OR_COMMENT, "''")
    .replaceAll("\\\n", " ")
    .split(/&&|[|\n]|(?<!\\);|\$\((?!\()/)
    .flatMap(programsStartedBy);
}

/** A simple command's own program, and those that it starts if it is `xargs` or `find`. */
function programsStartedBy(command: string): string[] {
  const [start = "", program] = PROGRAM.exec(command) ?? [];
  if (program === undefined) return [];
  const rest = command.slice(start.length);
  const started =
    program === "xargs"
      ? [rest.replace(XARGS_OPTIONS, "")]
      : program === "find"
        ? rest.split(FIND_ACTION).slice(1)
        : [];
  return [program, ...started.flatMap((own) => PROGRAM.exec(own)?.[1] ?? [])];
}

/** The fraction of evenly spaced passages that also occur earlier in the text. */
function repetitionOf(text: string): number {
  if (text.length < 5 * PROBE_LENGTH) return 0;
  let repeated = 0;
  for (let probe = 1; probe <= PROBES; probe++) {
    const at = Math.floor(((text.length - PROBE_LENGTH) * probe) / PROBES);
    if (text.indexOf(text.slice(at, at + PROBE_LENGTH)) < at) repeated++;
  }
  return repeated / PROBES;
}

/**
 * Some harnesses return tool results as user turns, so any non-model turn counts as answering all the calls before it.
 */
function countUnanswered(turns: Turn[]): number {
  const answered = new Set(turns.flatMap(({ origin, parent }) => (origin === "model" ? [] : parent)));
  return sum(
    turns.map(({ origin, toolCalls = [] }, at) =>
      origin === "model" && !answered.has(at) ? toolCalls.length : 0,
    ),
  );
}
