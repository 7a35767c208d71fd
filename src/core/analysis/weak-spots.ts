import { pacer } from "../../lib/pace";
import { sum } from "../../lib/stats/basic";
import { joinParts } from "../../lib/text";
import { extremes } from "../../lib/typed-arrays";
import { termFor } from "../query/query";
import { PART_PREFIX } from "../query/terms";
import type { OpenRun } from "../rollouts/open-run";
import type { Detail } from "../rollouts/source-analysis";
import type { Subject } from "../rollouts/analysis-figures";
import { judgeSlices, type Observations, type Slice } from "./cells";
import { fieldCells, resolveFields, sliceableFields, wordCells } from "./field-slices";
import { conditionTerm, findPools, observationsOf, type Pool, samplePool } from "./pools";
import { flagCells, lengthCells, partSlice } from "./slices";
import type { WeakSpots, WeakSpotsPage } from "./views";
import { MIN_TASKS } from "./wording";
import { sectionsOf } from "../rollouts/steps";

const MAX_LABEL_VALUES = 12;
// A source may round each side's score to six decimals.
const ROUNDING = 2e-6;
const NEVER_SUGGESTED = ["score", "delta", "advantage", "task", "group", "mark", "side", "split", "env"];
// Each field costs a pass over a sample of the attempts.
const MAX_TRIED_FIELDS = 20;
const SAMPLED_ATTEMPTS = 20_000;

export interface WeakSpotOptions {
  subject?: Subject | null;
  /** Fields to slice by, instead of the default slices. */
  by?: string[];
}

/**
 * One table per pool. Pools with source-specific scoring come first, and pools that lack a requested field come last.
 */
export async function findWeakSpots(
  runs: OpenRun[],
  { subject = null, by = [] }: WeakSpotOptions,
  signal: AbortSignal,
): Promise<WeakSpots[]> {
  const fields = resolveFields(runs, by);
  const isSubject = ({ side, name }: Subject): boolean =>
    side === subject?.side && name.toLowerCase() === subject.name.toLowerCase();
  const pools = findPools(
    runs.filter((run) => !subject || subjectsOf(run).some(isSubject)),
    subject,
  );
  const isUsual = ({ members }: Pool): number => Number(!members[0].run.reader.analysis);
  const pace = pacer(signal);
  const tables: WeakSpots[] = [];
  for (const pool of pools.sort((one, other) => isUsual(one) - isUsual(other))) {
    await pace();
    const [{ run, scoring }] = pool.members;
    const detail = await run.reader.analysis?.detail(pool.members, subject, signal);
    const all = observationsOf(pool);
    const scope = joinParts(
      [
        (runs.length > 1 || !isWholeRun(pool)) && pool.filter,
        ...scoring.conditions.map(conditionTerm),
        scoredOnly(pool, all),
      ],
      " ",
    );
    const slices = slicesOf(pool, all, fields, detail);
    const judged = judgeSlices(all, slices, scope);
    const { overall } = judged;
    const sides =
      pool.members.length === 1 && scoring.figure.isSigned && run.reader.analysis?.scoresOfSides(run);
    if (sides && overall.interval && Math.abs(sides.after - sides.before - overall.value) < ROUNDING)
      overall.interval = sides.interval;
    tables.push({
      title: joinParts([subject?.name, pool.name, detail?.remark]),
      figure: scoring.figure,
      noun: run.card.noun,
      runs: pool.members.length,
      split: pool.split,
      env: pool.env,
      ...judged,
      suggestedField:
        judged.tested === 0 && overall.tasks >= MIN_TASKS
          ? await testableField(samplePool(pool, SAMPLED_ATTEMPTS), pace)
          : null,
      unrecorded: fields.filter((field) => !slices.some(({ by, cells }) => by === field && cells.length > 0)),
      questions: (detail?.questions ?? []).map((list) => ({
        ...list,
        failed: list.failed.map((question) => ({
          ...question,
          filter: `${scope} ${termFor("question", question.text)}`,
        })),
      })),
    });
  }
  return tables.sort((one, other) => one.unrecorded.length - other.unrecorded.length);
}

/** A view keeps its chosen field when its runs change, so a missing field is not an error here. */
export async function weakSpotsPage(
  runs: OpenRun[],
  subject: Subject | null,
  field: string | null,
  signal: AbortSignal,
): Promise<WeakSpotsPage> {
  const fields = sliceableFields(runs);
  const by = fields.filter((known) => known === field);
  return { tables: await findWeakSpots(runs, { subject, by }, signal), fields, by: by[0] ?? null };
}

export function subjectsOf(run: OpenRun): Subject[] {
  return run.reader.analysis?.subjectsOf(run) ?? [];
}

function slicesOf(pool: Pool, of: Observations, fields: string[], detail: Detail | undefined): Slice[] {
  const parts = detail ? [partSlice(pool, detail.parts)] : [];
  if (fields.length > 0)
    return fields.flatMap((field) =>
      field === detail?.parts.field
        ? parts.map((slice) => ({ ...slice, by: field }))
        : { by: field, of, ...fieldCells(pool, field) },
    );
  const benchmarks = wordCells(pool, "benchmark");
  return [
    ...(benchmarks.cells.length > 1 ? [{ by: "benchmark", of, ...benchmarks }] : []),
    ...labelSlices(pool, of),
    { by: "source", of, ...wordCells(pool, "source") },
    { by: "phase", of, ...wordCells(pool, "phase") },
    ...parts,
    { by: "stop condition", of, ...wordCells(pool, "stop") },
    { by: "flag", of, ...flagCells(pool) },
    { by: "length", of, ...lengthCells(pool) },
  ];
}

/** The first field whose cells can be tested. The score and its parts would stand out by definition, so they are skipped. */
async function testableField(pool: Pool, pace: () => unknown): Promise<string | null> {
  const of = observationsOf(pool);
  const runs = pool.members.map(({ run }) => run);
  const parts = runs.flatMap(({ table }) => table.partNames().flatMap((name) => [name, PART_PREFIX + name]));
  const skipped = new Set([...NEVER_SUGGESTED, ...parts, pool.members[0].scoring.figure.name]);
  const fields = sliceableFields(runs)
    .filter((field) => !skipped.has(field))
    .sort((one, other) => Number(other === "step") - Number(one === "step"));
  for (const by of fields.slice(0, MAX_TRIED_FIELDS)) {
    await pace();
    const { tested, slices } = judgeSlices(of, [{ by, of, ...fieldCells(pool, by) }], "");
    const large = (slices[0]?.cells ?? []).filter(({ tasks }) => tasks >= MIN_TASKS);
    // Free text can have one common value, but most of its cells are too small.
    if (tested > 0 && 2 * sum(large.map(({ attempts }) => attempts)) >= of.values.length) return by;
  }
  return null;
}

/** One slice per label, except free-text labels such as a judge's reasons. */
function labelSlices(pool: Pool, of: Observations): Slice[] {
  const isFreeText = (name: string): boolean =>
    pool.members.some(
      ({ run }) => run.table.someWords(`field.${name}`, MAX_LABEL_VALUES + 1).length > MAX_LABEL_VALUES,
    );
  return [...new Set(pool.members.flatMap(({ run }) => [...run.table.labels]))]
    .filter((name) => !isFreeText(name))
    .map((name) => ({ by: name, of, ...fieldCells(pool, name) }));
}

function isWholeRun({ members: [{ run }] }: Pool): boolean {
  return sectionsOf(run.table).sections.length === 1;
}

/**
 * A query term that excludes unscored attempts. Used only if every attempt has one rollout, since it would also hide a
 * judge's.
 */
function scoredOnly({ members }: Pool, { values }: Observations): string | false {
  const hasOneRollout = members.every(({ run: { table } }) => table.attemptStarts.length === table.size);
  const least = values[extremes(values, 0, values.length).low] ?? 0;
  return hasOneRollout && members.some(({ hasUnscored }) => hasUnscored) && `score>=${Math.floor(least)}`;
}
