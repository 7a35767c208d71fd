import { UserError } from "../../lib/errors";
import { assertHasField } from "../analysis/count";
import { meansOfAttempts, readMeasures } from "../analysis/metrics";
import type { Side } from "../analysis/paired-runs";
import { describeRollouts } from "../analysis/wording";
import { caveatsOf } from "../query/caveats";
import { isNumberField, numbersOf } from "../query/fields";
import { parseQuery } from "../query/query";
import { findRows, ROW_MATCHES } from "../query/search";
import { asksForTurnFlag, isMeasure, simpleTerms, type Term } from "../query/terms";
import { unknownTerms } from "../query/unknown-terms";
import { vocabularyOf } from "../query/vocabulary";
import { runName } from "../rollouts/names";
import type { Limit } from "./file";
import { assertPossibleValues } from "./query-values";

/**
 * The value that a limit tests, in each attempt's first row. Throws if the run lacks it, since the gate must not pass.
 */
export function limitValues(
  { metric, query }: Limit,
  side: Side,
  signal: AbortSignal,
): Promise<Float64Array> {
  return metric === undefined ? shareMatching(query ?? "", side, signal) : metricValues(metric, side, signal);
}

/** NaN for the attempts that do not record the limit's metric. It reads no text, and never throws. */
export function recordedValues({ metric }: Limit, { run }: Side): Float64Array {
  const values = metric !== undefined && isNumberField(run.table, metric) && numbersOf(run.table, metric);
  return values ? meansOfAttempts(run, values) : new Float64Array(run.table.size).fill(NaN);
}

/** Throws if the query names a field or value that these rollouts cannot have. It would match nothing, and pass. */
function assertAnswerable(side: Side, terms: Term[]): void {
  const { run, chosen } = side;
  const { table } = run;
  const unanswerable = caveatsOf([run], terms).find(({ kind }) => kind !== "hint");
  if (unanswerable) throw new UserError(unanswerable.message);
  // A search would look for `my_field:x` as text, if there is no such field.
  const fields = simpleTerms(terms).flatMap((term) =>
    term.kind === "text" ? [] : { ...term, fallback: undefined },
  );
  const unknown = unknownTerms(fields, vocabularyOf([run])).find(({ kind }) => kind !== "hint");
  if (unknown) throw new UserError(`${runName(run.card)}: ${unknown.message}`);
  for (const term of fields) if (term.kind === "word") assertPossibleValues(side, term);
  for (const { kind, field } of fields) {
    const column = kind === "number" && isNumberField(table, field) && numbersOf(table, field);
    const means = column && meansOfAttempts(run, column);
    if (means && chosen.rows.every((row) => Number.isNaN(means[row])))
      throw new UserError(
        `${runName(run.card)} has no value for ${field} where the gate looks: ${describeRollouts(chosen)}.`,
      );
  }
}

async function metricValues(name: string, { run, chosen }: Side, signal: AbortSignal): Promise<Float64Array> {
  if (isMeasure(name)) {
    const [values] = (await readMeasures(new Map([[run, chosen.rows]]), [name], signal)).get(run) ?? [];
    if (values) return values;
  }
  assertHasField([run], name);
  const values = isNumberField(run.table, name) && numbersOf(run.table, name);
  if (!values)
    throw new UserError(
      `${name} is not a number. To limit how often a value occurs, use a "query" such as ${name}:VALUE.`,
    );
  return meansOfAttempts(run, values);
}

async function shareMatching(query: string, side: Side, signal: AbortSignal): Promise<Float64Array> {
  const { run, chosen } = side;
  const { table } = run;
  const terms = parseQuery(query);
  assertAnswerable(side, terms);
  const needsText = simpleTerms(terms).some(
    (term) => term.kind === "text" || isMeasure(term.field) || asksForTurnFlag(term),
  );
  if (needsText && !table.hasNumbers("line"))
    throw new UserError(
      `${runName(run.card)} has only scores and no rollout text, so it cannot be searched.`,
    );
  const skip = new Uint8Array(table.size).fill(1);
  for (const row of chosen.rows) {
    const { start, end } = table.attemptAround(row);
    skip.fill(0, start, end);
  }
  const matches = (await findRows(run, terms, signal, { skip })).map((state) =>
    Number(state === ROW_MATCHES),
  );
  const shares = meansOfAttempts(run, matches);
  // A rollout that failed before any agent ran still counts, as for a limit on `flag:failed`.
  for (const row of chosen.rows) if (table.word("role", row) === "") shares[row] = matches[row] as number;
  return shares;
}
