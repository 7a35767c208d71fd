import { basename, dirname, join } from "node:path";
import { groupBy } from "../../../lib/collections";
import type { TrainingSource } from "../run";
import { isInEvalFolder, recordKindOf } from "./kinds";

/** Joins sources that their location shows to be one record: an `eval/` folder's events, and a resumed W&B run's files. */
export function joinByPlace(all: TrainingSource[]): TrainingSource[] {
  const sources = withoutLatestRun(all);
  const eventFolders = new Set(sources.filter(isEvents).map(({ folder }) => folder));
  const homeOf = (source: TrainingSource): string => {
    const { path, folder } = source;
    if (recordKindOf(path) === "wandb" && isRunFolder(folder)) return join(dirname(folder), basename(path));
    if (!isEvents(source)) return path;
    const parent = dirname(folder);
    // "test" also names trial runs.
    const isTrial = source.hasUpdates && /^test$/i.test(basename(folder));
    const homes =
      isInEvalFolder(path) && !isTrial ? [join(parent, "train"), join(parent, "training"), parent] : [];
    return homes.find((home) => eventFolders.has(home)) ?? folder;
  };
  return [...groupBy(sources, homeOf).values()].map((group) => {
    const sorted = group.toSorted(
      (one, other) =>
        Number(isInEvalFolder(one.path)) - Number(isInEvalFolder(other.path)) ||
        one.path.localeCompare(other.path),
    );
    return { ...(sorted[0] as TrainingSource), files: sorted.flatMap(({ files }) => files) };
  });
}

/** W&B symlinks `latest-run` to a run's folder, and copying turns the symlink into a duplicate folder. */
function withoutLatestRun(sources: TrainingSource[]): TrainingSource[] {
  const isLatest = (folder: string): boolean => basename(folder) === "latest-run";
  const keyOf = ({ path, folder }: TrainingSource): string => join(dirname(folder), basename(path));
  const files = sources.filter(({ path }) => recordKindOf(path) === "wandb");
  const originals = new Set(files.filter(({ folder }) => !isLatest(folder)).map(keyOf));
  const copies = new Set(
    files.filter((file) => isLatest(file.folder) && originals.has(keyOf(file))).map(({ folder }) => folder),
  );
  return sources.filter(({ path, folder }) => !copies.has(wandbFolderOf(path) ?? folder));
}

/** The W&B run folder, if this file is its console log. */
export function wandbFolderOf(file: string): string | null {
  return basename(file) === "output.log" && basename(dirname(file)) === "files"
    ? dirname(dirname(file))
    : null;
}

/** W&B's own debug logs quote the run's config and some of its rows. */
export function isWandbDebugLog(file: string): boolean {
  const folder = dirname(file);
  const isInWandb =
    basename(folder) === "wandb" || (basename(folder) === "logs" && isRunFolder(dirname(folder)));
  return isInWandb && /^debug(-[\w.]+)?\.log$/.test(basename(file));
}

function isRunFolder(folder: string): boolean {
  return /^(offline-)?run-\d{8}_\d{6}-|^latest-run$/.test(basename(folder));
}

function isEvents({ path }: TrainingSource): boolean {
  return recordKindOf(path) === "events";
}
