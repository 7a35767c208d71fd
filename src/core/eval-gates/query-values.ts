import { UserError } from "../../lib/errors";
import { oneLine } from "../../lib/text";
import { isTypoOf } from "../../lib/typo";
import type { Side } from "../analysis/paired-runs";
import { describeRollouts } from "../analysis/wording";
import { attemptIds, wordsOf } from "../query/fields";
import { isTurnFlag, wordMatches, type WordTerm } from "../query/terms";
import { runName } from "../rollouts/names";
import { FLAG_SOURCES, SELECTING_FIELDS } from "../sources/fields";

const MARKS = ["keep", "drop", "none"];

/**
 * Throws if a value could never match, since a `max` on it would always pass. A value that merely does not occur, such
 * as an error that no rollout had, is what a gate hopes for.
 */
export function assertPossibleValues(side: Side, term: WordTerm): void {
  for (const value of term.values) {
    const problem = problemWith(side, term, value);
    if (problem !== null) throw new UserError(problem);
  }
}

function problemWith(side: Side, term: WordTerm, value: string): string | null {
  const { run, chosen } = side;
  const field = term.field.toLowerCase();
  if (field === "mark")
    return MARKS.includes(value) ? null : `There is no mark "${value}". The marks are ${MARKS.join(", ")}.`;
  const found = valuesIn(side, term.field);
  if (!found || found.some((word) => wordMatches(term, word, value))) return null;
  if (field === "flag") {
    const possible = Object.entries(FLAG_SOURCES).flatMap(([name, sources]) =>
      !sources || sources.includes(run.card.source) ? name : [],
    );
    // Leaving out another source's flag is harmless, so that one query can serve several kinds of run.
    if (term.isNegated && Object.hasOwn(FLAG_SOURCES, value)) return null;
    return isTurnFlag(value) || possible.includes(value)
      ? null
      : `Rollouts from ${run.card.source} never have the flag "${value}". A rollout's flags are ${possible.join(", ")}.`;
  }
  const missing = `${runName(run.card)} has no ${term.field}:${value} where the gate looks: ${describeRollouts(chosen)}.`;
  if (SELECTING_FIELDS.includes(field) && !term.isNegated)
    return `${missing} Values found: ${oneLine(found.slice(0, 8).join(", "), 200) || "none"}.`;
  const near = term.isExact ? undefined : found.find((word) => isTypoOf(value, word));
  return near === undefined ? null : `${missing} Did you mean ${near}? If not, write = instead of the colon.`;
}

/** The field's values among the gated rollouts, in lower case. */
function valuesIn({ run, chosen }: Side, field: string): string[] | null {
  const { table } = run;
  // `task:` matches a task's name and a rollout's id too.
  const columns = [
    wordsOf(run, table, field),
    ...(field === "task" ? [table.words("label"), attemptIds(table)] : []),
  ];
  const found = new Set<string>();
  for (const words of columns) {
    if (!words) return null;
    const codes = new Set<number>();
    for (const first of chosen.rows) {
      const { start, end } = table.attemptAround(first);
      for (let row = start; row < end; row++) codes.add(words.codes[row] as number);
    }
    for (const code of codes)
      for (const word of words.values[code]?.toLowerCase().split("\n") ?? [])
        if (word !== "") found.add(word);
  }
  return [...found];
}
