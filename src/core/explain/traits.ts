import { countWhere } from "../../lib/collections";
import { quantile } from "../../lib/stats/basic";
import { plural } from "../../lib/text";
import { termFor } from "../query/query";
import { CALLS_PREFIX, isMeasure, RUNS_PREFIX } from "../query/terms";
import { MIN_TASKS } from "./change";
import type { Behaviour } from "./model";
import type { ReadRollout } from "./reading";

/** Behaviours other than phrases: tools, programs, length, turns, repetition, flags and stop reasons. */

/** The properties of a rollout that traits are computed from. */
export interface Facts {
  numbers: Map<string, number>;
  flags: string[];
  stop: string;
  hasReasoning: boolean;
}

export interface Detector extends Pick<Behaviour, "kind" | "label" | "query"> {
  holds(read: ReadRollout): boolean;
  /** Locates the behaviour in the text, if it has a location. */
  pattern: RegExp | null;
  /** Set if the behaviour is a length: the field that counts the characters. */
  lengthField?: string;
}

export interface Trait extends Detector {
  /** Only one trait of a family is listed. */
  family: string;
  /** Set if the trait is a threshold on a number that every rollout has. Its complement is also a trait. */
  scale?: { field: string; unit: string };
  holdsFor(facts: Facts): boolean;
}

const FLAWS: [field: string, least: number, label: string][] = [
  ["reply.repetition", 0.5, "repeats itself"],
  ["reply.empty", 1, "gives an empty reply"],
  ["reply.unclosed", 1, "never closes its reasoning"],
  ["reply.unanswered", 1, "leaves a tool call unanswered"],
];
const COUNTS = [1, 2, 3, 5, 10, 20];
const QUANTILES = [0.1, 0.25, 0.5, 0.75, 0.9];

export function factsOf(read: ReadRollout, lengthField: string): Facts {
  const fields = [lengthField, "turns", "reply.calls", ...FLAWS.map(([field]) => field)];
  return {
    numbers: new Map([...read.uses(), ...fields.map((field) => [field, read.number(field)] as const)]),
    flags: read.flags(),
    stop: read.stop,
    hasReasoning: read.hasReasoning,
  };
}

/**
 * Every candidate trait. Thresholds are quantiles of both sides pooled, so choosing them does not bias the permutation
 * test.
 */
export function traitsOf(all: Facts[], lengthField: string): Trait[] {
  // Skip rare values, since a model can invent a new tool name in every rollout.
  const distinct = (valuesOf: (facts: Facts) => Iterable<string>): string[] => {
    const counts = new Map<string, number>();
    for (const facts of all)
      for (const value of valuesOf(facts)) counts.set(value, (counts.get(value) ?? 0) + 1);
    return [...counts].flatMap(([value, count]) => (count >= MIN_TASKS ? value : [])).sort();
  };
  const uses = distinct(({ numbers }) => numbers.keys()).filter(
    (field) => !field.startsWith("reply.") && isMeasure(field),
  );
  return [
    ...thresholdTraits(
      all,
      lengthField,
      "characters",
      (isBelow, cut) =>
        `${isBelow ? "shorter" : "longer"} replies (${isBelow ? "under" : "at least"} ${plural(cut, "character")})`,
    ),
    ...thresholdTraits(all, "turns", "replies", (isBelow, cut) =>
      isBelow
        ? cut === 2
          ? "ends after one reply"
          : `takes fewer than ${cut} replies`
        : `takes ${cut} replies or more`,
    ),
    ...thresholdTraits(all, "reply.calls", "tool calls", (isBelow, cut) =>
      isBelow
        ? cut === 1
          ? "calls no tool"
          : `makes fewer than ${cut} tool calls`
        : cut === 1
          ? "calls a tool"
          : `makes ${cut} tool calls or more`,
    ),
    ...FLAWS.map(([field, least, label]) => numberTrait(field, false, least, label)),
    reasoningTrait(2 * countWhere(all, ({ hasReasoning }) => hasReasoning) <= all.length),
    ...uses.flatMap((field) => COUNTS.map((least) => useTrait(field, least))),
    ...distinct(({ flags }) => flags).map(flagTrait),
    ...distinct(({ stop }) => (stop ? [stop] : [])).map(stopTrait),
  ];
}

function numberTrait(field: string, isBelow: boolean, cut: number, label: string): Trait {
  const test = (value: number): boolean => (isBelow ? value < cut : value >= cut);
  return {
    kind: "other",
    family: field,
    label,
    query: `${field}${isBelow ? "<" : ">="}${cut}`,
    pattern: null,
    holds: (read) => test(read.number(field)),
    holdsFor: ({ numbers }) => test(numbers.get(field) ?? 0),
  };
}

function thresholdTraits(
  all: Facts[],
  field: string,
  unit: string,
  labelOf: (isBelow: boolean, cut: number) => string,
): Trait[] {
  const values = Float64Array.from(all, ({ numbers }) => numbers.get(field) ?? NaN)
    .filter(Number.isFinite)
    .sort();
  if (values.length === 0 || values[0] === values.at(-1)) return [];
  const cuts = new Set(
    QUANTILES.map((share) => Number((Math.floor(quantile(values, share)) + 1).toPrecision(2))),
  );
  // An empty reply is a separate trait.
  if (unit === "characters") cuts.delete(1);
  return [...cuts].flatMap((cut) =>
    [true, false].map((isBelow): Trait => ({
      ...numberTrait(field, isBelow, cut, labelOf(isBelow, cut)),
      kind: unit === "tool calls" ? "tool" : "length",
      scale: { field, unit },
      ...(unit === "characters" && { lengthField: field }),
    })),
  );
}

function useTrait(field: string, least: number): Trait {
  const isCall = field.startsWith(CALLS_PREFIX);
  const name = field.slice((isCall ? CALLS_PREFIX : RUNS_PREFIX).length);
  const often = least === 1 ? "" : least === 2 ? " twice or more" : ` ${least} times or more`;
  return {
    ...numberTrait(field, false, least, `${isCall ? "calls" : "runs"} ${name}${often}`),
    kind: "tool",
    pattern: new RegExp(
      `(?<![\\w.-])${name.replace(/[.+]/g, "\\$&").replaceAll("_", "[\\W_]")}(?![\\w.-])`,
      "i",
    ),
  };
}

/** Reasoning tags are stripped from the text, so no phrase would reveal that reasoning appeared or disappeared. */
function reasoningTrait(has: boolean): Trait {
  return {
    kind: "other",
    family: "reasoning",
    label: has ? "writes reasoning" : "writes no reasoning",
    query: `${has ? "" : "-"}reasoning:/\\S/`,
    pattern: null,
    holds: ({ hasReasoning }) => hasReasoning === has,
    holdsFor: ({ hasReasoning }) => hasReasoning === has,
  };
}

function flagTrait(name: string): Trait {
  return {
    kind: "other",
    family: `flag ${name}`,
    label: `is flagged ${name}`,
    query: termFor("flag", name),
    pattern: null,
    holds: (read) => read.hasFlag(name),
    holdsFor: ({ flags }) => flags.includes(name),
  };
}

function stopTrait(reason: string): Trait {
  return {
    kind: "other",
    family: `stop ${reason}`,
    label: `stops with ${reason}`,
    query: termFor("stop", reason, "="),
    pattern: null,
    holds: ({ stop }) => stop === reason,
    holdsFor: ({ stop }) => stop === reason,
  };
}
