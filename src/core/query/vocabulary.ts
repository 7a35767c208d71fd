import { getOrAdd } from "../../lib/collections";
import { usedWords } from "../rollouts/columns";
import type { OpenRun } from "../rollouts/open-run";
import { STEP } from "../rollouts/row";
import type { RolloutTable } from "../rollouts/table";
import { FIELD_MEANINGS } from "../sources/fields";
import { MAX_VALUES, type Vocabulary } from "./completion";
import { wordsOf } from "./fields";

/** For these fields, an empty value is meaningful. For any other, it may mean that the run did not record it. */
const ALWAYS_KNOWN = ["side", "flag", "run", "error"];
const MAY_BE_UNRECORDED = [
  "score",
  "turns",
  "tokens",
  "flag:truncated",
  "stop",
  "env",
  "model",
  ...Object.keys(FIELD_MEANINGS),
];

export function vocabularyOf(runs: OpenRun[]): Vocabulary {
  const words = new Map([...ALWAYS_KNOWN, "stop", "env", "model"].map((field) => [field, new Set<string>()]));
  const numbers = new Set<string>();
  const parts = new Set<string>();
  const recorded = new Set<string>();
  for (const run of runs) {
    const { table } = run;
    for (const field of ["side", "flag", ...table.fields.words]) {
      const own = getOrAdd(words, field, () => new Set<string>());
      for (const word of valuesOf(run, table, field)) own.add(word);
      if (own.size > 0 || field === "group") recorded.add(field);
    }
    for (const name of table.fields.numbers) numbers.add(name);
    for (const name of table.partNames()) parts.add(name);
    if (table.hasNumbers("score")) recorded.add("score");
    if (table.hasNumbers("replies")) recorded.add("turns");
    if (table.hasNumbers("tokens")) recorded.add("tokens");
    if (table.parts.some(({ segment }) => segment.rows > 0 && segment.numbers.get("isEndUnknown") !== 1))
      recorded.add("flag:truncated");
  }
  words.delete("path");
  const values = Object.fromEntries(
    Array.from(words, ([field, own]) => [field, [...own].sort().slice(0, MAX_VALUES)]),
  );
  const hasReferences = runs.some(({ table }) => table.hasNumbers("scoreLine"));
  return {
    values: {
      ...values,
      side: [...(values.side ?? []), ...(hasReferences ? ["reference"] : [])],
      mark: ["keep", "drop", "none"],
    },
    numbers: [...numbers],
    parts: [...parts].sort(),
    unrecorded: MAY_BE_UNRECORDED.filter((field) => !recorded.has(field) && !numbers.has(field)),
  };
}

/** At least `MAX_VALUES` of the field's values, if it has that many. */
function valuesOf(run: OpenRun, table: RolloutTable, field: string): string[] {
  // Groups are computed only for queries that use them, and their names are no help as completions.
  if (field === "group" && table.hasNumbers(STEP)) return [];
  const flags =
    field === "flag" &&
    (table.hasWords("flags") || table.hasWords("attemptFlags")) &&
    wordsOf(run, table, field);
  const cells = flags
    ? usedWords(flags)
    : table.someWords(field === "side" ? field : `field.${field}`, MAX_VALUES);
  return cells.flatMap((cell) => cell.split("\n")).filter(Boolean);
}
