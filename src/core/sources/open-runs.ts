import { createHash } from "node:crypto";
import { groupBy } from "../../lib/collections";
import { displayPath } from "../../lib/paths";
import type { JobContext } from "../jobs/job";
import { describeJoined } from "../rollouts/labels/joined";
import { givenLabels } from "../rollouts/labels/load";
import { OpenRun } from "../rollouts/open-run";
import type { Gap } from "../rollouts/overview";
import type { LocatedRun } from "../rollouts/run";
import { inFull } from "../rollouts/summaries";
import { locateRuns } from "./locate";
import { attemptAt, attemptIdAt, fingerprintsAt } from "../rollouts/attempts";

/** Opens and indexes the runs. Duplicate copies of a run count once. */
export async function openRuns(paths: string[], context: JobContext, labels?: string[]): Promise<OpenRun[]> {
  return openLocated(await locateRuns(paths, context.signal), context, labels);
}

/** Opens and indexes a run in full. */
export async function readLocated(located: LocatedRun, context: JobContext): Promise<OpenRun> {
  const run = await listLocated(located, context);
  return run.isFromSummaries ? listLocated(inFull(located), context) : run;
}

/** Like `OpenRun.list`, but reuses the run if the context already has it open. */
export function listLocated(located: LocatedRun, { signal, readRun }: JobContext): Promise<OpenRun> {
  return readRun ? readRun(located) : OpenRun.list(located, signal);
}

export async function openLocated(
  located: LocatedRun[],
  context: JobContext,
  labels?: string[],
): Promise<OpenRun[]> {
  const { signal, progress, log } = context;
  const runs: OpenRun[] = [];
  for (const run of located) {
    progress({ message: `Reading ${displayPath(run.path)}`, fraction: runs.length / located.length });
    runs.push(await readLocated(run, context));
  }
  const distinct = await withoutCopies(runs);
  for (const { located: copy } of runs.filter((run) => !distinct.includes(run)))
    log(`${copy.path} is a duplicate of another of these runs, and was skipped.`);
  OpenRun.disambiguateNames(distinct);
  for (const joined of await givenLabels(distinct, labels, signal)) log(describeJoined(joined));
  return distinct;
}

export function gapsOf(runs: OpenRun[]): Gap[] {
  return [...new Set(runs.flatMap(({ reader, labels }) => [...reader.gaps(), ...labels.gaps]))];
}

/** Keeps the copy with the most text. Equal ids are not enough, since an id may just be a folder name. */
export async function withoutCopies(runs: OpenRun[]): Promise<OpenRun[]> {
  const texts = ({ table }: OpenRun): number => table.numbers("line").filter((line) => line > 0).length;
  const sameNamed = groupBy(runs, ({ reader }) => reader.card().id);
  // Only runs with the same id can be copies, so the others need no fingerprint.
  const keyOf = (run: OpenRun): unknown =>
    sameNamed.get(run.reader.card().id)?.length === 1 ? run : fingerprintOf(run);
  const distinct: OpenRun[] = [];
  for (const copies of groupBy(runs, keyOf).values()) {
    const best = copies.reduce((most, copy) => (texts(copy) > texts(most) ? copy : most));
    await best.representCopies(copies.filter((copy) => copy !== best));
    distinct.push(best);
  }
  return distinct;
}

export function areCopies(one: OpenRun, other: OpenRun): boolean {
  return (
    one.located.path === other.located.path ||
    (one.reader.card().id === other.reader.card().id && fingerprintOf(one) === fingerprintOf(other))
  );
}

function fingerprintOf({ reader, located, table }: OpenRun): string {
  const { id, model, environment } = reader.card();
  const scoreAt = (row: number): string =>
    `${table.number("score", row)} ${table.number("uncountedScore", row)}`;
  const hash = createHash("sha256").update(id);
  if (table.size === 0) return located.path;
  if (table.parts.some((part) => "scores" in part)) {
    // If scores are in a separate file, a copy may lack the text, and list its rows in another order.
    const scored = [...table.attemptStarts].filter((row) => table.number("scoreLine", row) > 0);
    const scoresOf = (row: number): unknown[] =>
      attemptAt(table, row).rollouts.map((one) => one.score ?? one.uncountedScore);
    const rows = scored.map((row) => [table.word("task", row), ...scoresOf(row)].join());
    return rows.length === 0 ? located.path : hash.update(rows.sort().join("\n")).digest("hex");
  }
  // Two models can give the same answers, and without a recorded id nothing else distinguishes their runs.
  if (reader.ids().recorded.length === 0) hash.update(JSON.stringify([model, environment]));
  for (let row = 0; row < table.size; row++)
    hash.update(`\n${attemptIdAt(table, row)} ${fingerprintsAt(table, row).join()} ${scoreAt(row)}`);
  return hash.digest("hex");
}
