import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, relative, sep } from "node:path";
import picomatch from "picomatch";
import { UserError } from "../../lib/errors";
import { byName } from "../../lib/order";
import { displayPath } from "../../lib/paths";
import { byCodePoint, grouped, plural } from "../../lib/text";
import type { LocatedRun } from "../rollouts/run";
import { discoverRuns, locateRun, parseAddress, SeveralRunsError } from "../sources/locate";

/** A gate may name its run by a glob or a folder, since harnesses put the time in a run's name. */

export interface GatedRun {
  located: LocatedRun;
  /** A glob or a folder of runs led to it. */
  isChosen: boolean;
  /** Which run was chosen, if several matched. */
  note: string | null;
}

const GLOB = /[*?[{]/;
/** A date, and any time after it, as in `2026-05-01_10-00-00` or `20260501T1000`. */
const TIMESTAMP =
  /(?<!\d)20\d\d(-?)(?:0[1-9]|1[0-2])\1[0-3]\d(?:[T_ /-]{1,2}(?!20\d\d-\d\d-\d\d)[0-2]\d(?:[:_-]?[0-5]\d){1,2})?(?!\d)/g;
// Runs whose files changed this close together were probably copied, unpacked or checked out.
const COPIED_WITHIN_MS = 5000;
const DATE_DIGITS = "YYYYMMDD".length;
/** A date at the start of a name, or after `run` or `eval`, is not a model's version. */
const RUN_DATE = /(?:^|\/)(?:(?:run|eval)[-_]?)?20\d\d/i;
const DATED_NAME = /^\d{4}-\d\d-\d\d/;

/** The run at an absolute path or, for a glob or a folder of runs, the newest that matches. */
export async function locateGatedRun(given: string, signal: AbortSignal): Promise<GatedRun> {
  const { path } = parseAddress(given);
  let folder = path;
  while (!existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder);
  const rest = relative(folder, path).replaceAll(sep, "/");
  if (!GLOB.test(rest))
    try {
      return { located: await locateRun(given), isChosen: false, note: null };
    } catch (error) {
      if (!(error instanceof SeveralRunsError)) throw error;
    }
  const [, pattern = "", section = ""] = /^(.*[*?\]}][^@]*)(@.+)$/s.exec(rest) ?? ["", rest];
  const isMatch = picomatch([pattern || "**", `${pattern || "**"}/**`], { dot: true });
  const matches = (file: string): boolean => isMatch(relative(folder, file).replaceAll(sep, "/"));
  // If a folder before the glob is missing, searching its parent could walk the whole disk for nothing.
  const found = picomatch.scan(pattern).base === "" ? await discoverRuns(folder, { signal }) : [];
  const runs = found.filter((run) => matches(run.path) || run.records.some(({ file }) => matches(file)));
  const newest = await newestOf(runs, folder, displayPath(path), signal);
  await assertNoLaterFile(newest.path, runs, matches);
  return {
    located: await locateRun(
      matchedPath(newest, matches, displayPath(path)) + section + given.slice(path.length),
    ),
    isChosen: true,
    note:
      runs.length > 1
        ? `${displayPath(path)} matches ${runs.length} runs. The newest is ${displayPath(newest.path)}.`
        : null,
  };
}

/** A glob that matches one file of a run, such as one benchmark's samples, means what that file's own path would. */
function matchedPath(
  { path, records }: LocatedRun,
  matches: (file: string) => boolean,
  name: string,
): string {
  const matched = records.filter(({ file }) => matches(file));
  const [first, second] = matched;
  if (!first || matches(path) || matched.length === records.length) return path;
  if (!second) return first.file;
  throw new UserError(
    `${name} matches only ${grouped(matched.length)} of the ${plural(records.length, "file")} of ${displayPath(path)}. Match one file, or the whole run.`,
  );
}

interface DatedRun {
  run: LocatedRun;
  /** Its path from the folder that was searched. */
  name: string;
  time: number;
}

async function newestOf(
  runs: LocatedRun[],
  folder: string,
  name: string,
  signal: AbortSignal,
): Promise<LocatedRun> {
  const dated = [];
  for (const run of runs) {
    const { time, environment } = (await run.open(signal)).card();
    const own = relative(folder, run.path).replaceAll(sep, "/");
    dated.push({ run, name: own, environment, time: Date.parse(time ?? "") || 0 });
  }
  const benchmarks = new Set(dated.flatMap(({ environment }) => environment ?? []));
  if (benchmarks.size > 1)
    throw new UserError(
      `${name} matches runs of several benchmarks: ${[...benchmarks].slice(0, 8).join(", ")}. Give each its own gate, with a glob such as logs/*_NAME_*.eval.`,
    );
  const newest = dated
    .sort((one, other) => one.time - other.time || byCodePoint(one.run.path, other.run.path))
    .at(-1);
  if (!newest) throw new UserError(`${name} matches no run. Check the pattern, and that the eval has run.`);
  const areRecorded = !(await Promise.all(dated.map(isFileTime))).includes(true);
  return (areRecorded ? newest : newestByName(dated, name)).run;
}

/** A run that records no time is dated by its files. */
async function isFileTime({ run, time }: DatedRun): Promise<boolean> {
  for (const file of run.files) {
    const stats = await stat(file).catch(() => null);
    if (stats && Math.abs(stats.mtimeMs - time) <= 1) return true;
  }
  return false;
}

/**
 * Copying a run resets its files' times, so a date in the names overrides them. Without one, this throws if the times
 * are in doubt, since an older run must not pass in place of the newest.
 */
function newestByName(byTime: DatedRun[], pattern: string): DatedRun {
  let rivals = byTime;
  if (byTime.every(stampOf)) {
    const latest = byTime.map(stampOf).sort().at(-1);
    rivals = byTime.filter((run) => stampOf(run) === latest);
  }
  const newest = rivals.at(-1) as DatedRun;
  assertDateIsRunDate(newest, byTime, pattern);
  const shapeOf = ({ name }: DatedRun): string => name.replace(/\d+/g, "0");
  const rival = rivals.findLast((other) =>
    shapeOf(other) === shapeOf(newest)
      ? byName(other.name, newest.name) > 0
      : newest.time - other.time < COPIED_WITHIN_MS,
  );
  if (rival)
    throw new UserError(
      `Cannot tell whether ${newest.name} or ${rival.name} is the newest run of ${pattern}: they are dated only by their files' times, which copying resets. Name one run, or put the date and time in the names.`,
    );
  return newest;
}

/** A date that has no time and follows other text may be a model's version, so the file times must confirm it. */
function assertDateIsRunDate(newest: DatedRun, byTime: DatedRun[], pattern: string): void {
  const stamp = stampOf(newest);
  if (stamp.length !== DATE_DIGITS || RUN_DATE.test(newest.name)) return;
  const rival = byTime.findLast(
    (other) => stampOf(other) !== stamp && newest.time - other.time < COPIED_WITHIN_MS,
  );
  if (rival)
    throw new UserError(
      `Cannot tell whether ${newest.name} or ${rival.name} is the newest run of ${pattern}: the date in the name may be a model's version, and the files' times do not confirm it. Name one run, or put the date and time in the names.`,
    );
}

/** The digits of the latest date in the name. An earlier one is not the run's, as in `gpt-4o-2024-08-06`. */
function stampOf({ name }: DatedRun): string {
  const stamps = Array.from(name.matchAll(TIMESTAMP), ([stamp]) => stamp.replace(/\D/g, ""));
  return stamps.sort().at(-1) ?? "";
}

/** An eval that crashed at its start leaves a log that is not a run, and an older run must not pass in its place. */
async function assertNoLaterFile(
  newest: string,
  runs: LocatedRun[],
  matches: (file: string) => boolean,
): Promise<void> {
  const dateOf = (name: string): string => (DATED_NAME.test(name) && /^[\dT_:+-]+/.exec(name)?.[0]) || "";
  const date = dateOf(basename(newest));
  if (date === "") return;
  const known = new Set(runs.flatMap(({ path, files }) => [path, ...files]));
  const later = (await readdir(dirname(newest)))
    .filter((name) => dateOf(name) > date)
    .map((name) => join(dirname(newest), name))
    .find((file) => matches(file) && !known.has(file));
  if (later !== undefined)
    throw new UserError(
      `${displayPath(later)} is later than ${basename(newest)}, but cannot be read as a run. Run that eval again, or delete it.`,
    );
}
