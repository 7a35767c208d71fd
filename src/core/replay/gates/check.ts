import { figure } from "../../../lib/text";
import type { FindingCode } from "../../findings/finding";

/** One check of a gate, put so that a finding, a hover, a tree row and a terminal can each show it. */
export interface Check {
  /** Its key under `checks` in the result. */
  key: string;
  code: FindingCode;
  title: string;
  /** What it demands, as a sentence. */
  rule: string;
  passes: boolean;
  /** The values that it looked at. None where the result keeps only the outcome. */
  observations: Observation[];
}

export interface Observation {
  /** Where the value is in the result; null if it is in some other file. */
  path: (string | number)[] | null;
  holds: boolean;
  /** Gives the observed and the required value, without a full stop. */
  statement: string;
  /** How far the value could fall and still pass: negative where it fails. Null where that means nothing. */
  headroom: number | null;
}

export interface CheckDefinition extends Omit<Check, "key" | "passes"> {
  /** The standard key has the standard threshold in it, so a result with other thresholds uses the second. */
  keys: [standard: string, custom: string];
}

export function toChecks(definitions: CheckDefinition[], isStandard: boolean): Check[] {
  return definitions.map(({ keys, ...check }) => ({
    ...check,
    key: keys[isStandard ? 0 : 1],
    passes: check.observations.every(({ holds }) => holds),
  }));
}

export function outcomes(checks: Check[]): Record<string, boolean> {
  return Object.fromEntries(checks.map(({ key, passes }) => [key, passes]));
}

export function allPass(checks: Check[]): boolean {
  return checks.every(({ passes }) => passes);
}

/** The observations that failed, or if none did, the one that came closest. */
export function decisiveIn({ observations }: Check): Observation[] {
  const failed = observations.filter(({ holds }) => !holds);
  if (failed.length > 0) return failed;
  return observations
    .toSorted((one, other) => (one.headroom ?? Infinity) - (other.headroom ?? Infinity))
    .slice(0, 1);
}

export function describeCheck(check: Check): string {
  const statements = decisiveIn(check).map(({ statement }) => statement);
  return statements.join(". ") || `${check.passes ? "Met" : "Not met"}: ${check.rule.replace(/\.$/, "")}`;
}

export function atLeast(path: Observation["path"], name: string, value: number, least: number): Observation {
  const holds = value >= least;
  const statement = `${name} ${figure(value, least)} ${holds ? "meets" : "is below"} the required ${least}`;
  return { path, holds, statement, headroom: value - least };
}
