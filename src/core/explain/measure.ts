import { getOrAdd, groupBy, maxBy } from "../../lib/collections";
import { lowerBound } from "../../lib/typed-arrays";
import type { JobContext } from "../jobs/job";
import { STEP } from "../rollouts/row";
import type { StepRange } from "../rollouts/run";
import type { RolloutTable } from "../rollouts/table";
import { advantageOf, type Group } from "./advantage";
import { changeOf, type Observed } from "./change";
import { exampleOf } from "./examples";
import type { Behaviour, Change, Example } from "./model";
import { onsetOf, pooled, type StepCount } from "./onset";
import { readRollouts } from "./reading";
import { type Draw, drawToMeasure, groupsOf, shuffleKey } from "./sampling";
import type { Found } from "./search";
import type { Side, Subject } from "./subject";
import { isBeyondNoise } from "./wording";

/**
 * Measures the discovered behaviours in all rollouts, or in a large sample, using the same tests as their queries. The
 * sample overlaps the one used for discovery, so the intervals are not adjusted for selection.
 */

interface Measured {
  /** The side that the rollout was sampled for. */
  side: Side;
  row: number;
  /** A bitmask of the behaviours that the rollout shows. */
  shown: number;
  /** Whether the rollout was sampled regardless of side, and so can be used to estimate advantages. */
  isTypical: boolean;
}

const CURVE_POINTS = 50;
const EXAMPLES = 3;

export interface MeasureOptions {
  pairedTasks: Uint8Array | null;
  partNames: string[];
  limit: number;
}

export async function measureBehaviours(
  subject: Subject,
  found: Found[],
  { pairedTasks, partNames, limit }: MeasureOptions,
  context: JobContext,
): Promise<{ behaviours: Behaviour[]; measured: number }> {
  if (found.length === 0) return { behaviours: [], measured: 0 };
  const { before, after, timeline, taskCount } = subject;
  const all = await readAll(drawToMeasure(subject, pairedTasks, limit), found, context);
  const within = (side: Side): Measured[] =>
    all.filter((one) =>
      timeline ? side.rows[lowerBound(side.rows, one.row)] === one.row : one.side === side,
    );
  const members = new Map([before, after, ...subject.between].map((side) => [side, within(side)]));
  const groups = groupsIn(subject, all);
  const columns = [null, ...partNames].map((name) => valuesOf(all, name));
  const isBackwards = (after.steps?.from ?? 0) < (before.steps?.from ?? 0);
  const behaviours: Behaviour[] = [];
  for (const [bit, one] of found.entries()) {
    const shows = ({ shown }: Measured): boolean => ((shown >> bit) & 1) === 1;
    const observed = (side: Side): Observed => {
      const own = members.get(side) ?? [];
      return {
        tasks: own.map(({ row }) => side.tasks[row] as number),
        values: own.map((rollout) => Number(shows(rollout))),
      };
    };
    const change = changeOf(observed(before), observed(after), taskCount, pairedTasks !== null);
    const sinceStart = (side: Side): Change | null =>
      changeOf(observed(before), observed(side), taskCount, false);
    // A transient behaviour is found in the first window where it is significant, which may not be its peak.
    const height =
      one.between &&
      maxBy(subject.between, (side) => (sinceStart(side)?.difference ?? 0) * (one.isRising ? 1 : -1));
    const moved = height ? sinceStart(height) : change;
    if (!change || !moved || !isBeyondNoise(moved) || moved.difference > 0 !== one.isRising) continue;
    const peak = height ? { steps: height.steps as StepRange, share: moved.after } : null;
    const counts = timeline ? countsByStep(timeline, all, shows) : [];
    const [advantage = null, ...ofParts] = columns.map((values) =>
      advantageOf(groups, (member) => shows(all[member] as Measured), values, found.length * columns.length),
    );
    const richer = one.isRising ? (height ?? after) : before;
    behaviours.push({
      ...change,
      kind: one.kind,
      label: one.label,
      query: one.query,
      detail: one.detail,
      alongside: one.alongside,
      peak,
      onset: onsetOf(
        peak ? untilPeak(counts, peak.steps, one.isRising) : counts,
        one.isRising !== isBackwards,
      ),
      curve:
        counts.length === 0
          ? []
          : pooled(counts, CURVE_POINTS).map(({ step, shown, rollouts }) => ({
              step,
              share: shown / rollouts,
            })),
      advantage,
      partAdvantages: ofParts.flatMap((own, at) => (own ? { name: partNames[at] as string, ...own } : [])),
      warning: null,
      examples: await examplesOf(richer, (members.get(richer) ?? []).filter(shows), one, context),
    });
  }
  return { behaviours, measured: all.length };
}

async function readAll(draws: Draw[], found: Found[], context: JobContext): Promise<Measured[]> {
  const total = draws.reduce((count, { rows }) => count + rows.length, 0);
  const all: Measured[] = [];
  for (const { side, rows, typical } of draws)
    await readRollouts(side.run, rows, context, (read) => {
      let shown = 0;
      for (const [bit, one] of found.entries()) if (one.holds(read)) shown |= 1 << bit;
      all.push({ side, row: read.row, shown, isTypical: typical?.has(read.row) ?? true });
      context.progress({ message: "Counting the behaviours", fraction: all.length / total });
    });
  return all;
}

/** Never groups rollouts from two models, since everything distinctive about the better model would look rewarded. */
function groupsIn({ kind, before }: Subject, all: Measured[]): Group[] {
  const groups = new Map<string, Group>();
  const codes = new Map<Side, Uint32Array>();
  for (const [member, { side, row, isTypical }] of all.entries()) {
    if (!isTypical) continue;
    const code = getOrAdd(codes, side, () => groupsOf(side).codes)[row] ?? 0;
    const model = kind === "query" ? side.run.table.word("side", row) : String(side === before);
    getOrAdd(groups, `${code} ${model}`, () => ({
      task: side.tasks[row] as number,
      members: [],
    })).members.push(member);
  }
  return [...groups.values()].filter(({ members }) => members.length > 1);
}

/** Each rollout's value for a reward part, or its score if `part` is null. */
function valuesOf(all: Measured[], part: string | null): Float64Array {
  const columns = new Map<RolloutTable, Float64Array>();
  return Float64Array.from(
    all,
    ({
      side: {
        run: { table },
      },
      row,
    }) =>
      getOrAdd(columns, table, () => (part === null ? table.numbers("score") : table.part(part)))[
        row
      ] as number,
  );
}

function countsByStep({ run }: Side, all: Measured[], shows: (one: Measured) => boolean): StepCount[] {
  const steps = run.table.numbers(STEP);
  return Array.from(
    groupBy(all, ({ row }) => steps[row] as number),
    ([step, own]) => ({
      step,
      rollouts: own.length,
      shown: own.filter(shows).length,
    }),
  ).sort((one, other) => one.step - other.step);
}

function untilPeak(counts: StepCount[], { from, to }: StepRange, isRising: boolean): StepCount[] {
  const heightOf = ({ shown, rollouts }: StepCount): number => (isRising ? shown : -shown) / rollouts;
  const [top] = pooled(counts, CURVE_POINTS)
    .filter(({ step }) => step >= from && step <= to)
    .sort((one, other) => heightOf(other) - heightOf(one));
  return counts.filter(({ step }) => step <= (top?.step ?? to));
}

/** Picks examples pseudo-randomly from different tasks, so that they are typical. */
async function examplesOf(
  side: Side,
  showing: Measured[],
  found: Found,
  context: JobContext,
): Promise<Example[]> {
  const byTask = new Map<number, number>();
  for (const { row } of showing.toSorted((one, other) => shuffleKey(one.row) - shuffleKey(other.row)))
    if (byTask.size < EXAMPLES) byTask.set(side.tasks[row] as number, row);
  const examples: Example[] = [];
  await readRollouts(side.run, Uint32Array.from(byTask.values()).sort(), context, (read) =>
    examples.push(exampleOf(side.run, read, found)),
  );
  return examples;
}
