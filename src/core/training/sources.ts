import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import pLimit from "p-limit";
import { groupBy, isPresent } from "../../lib/collections";
import { errorCode, UserError } from "../../lib/errors";
import { isAppleDouble } from "../../lib/io/file-names";
import { sniffText } from "../../lib/io/plain-text";
import { PRIME_RL } from "./formats/console/dialects";
import { TENSORBOARD } from "./formats/tensorboard";
import { isWandbDebugLog } from "./records/by-place";
import { checkpointNumber, STATE_FILE } from "./records/kinds";
import type { TrainingSource } from "./run";
import { nameFromSeed } from "./seeds";
import { type Sniffed, sniffLog } from "./sniff";

/** Finds logs and manifests by content. */

const CANDIDATE =
  /\.(log|out|err|txt|jsonl|ndjson|csv|tsv)(\.gz|\.zst)?$|\.wandb$|tfevents|trainer_state.*\.json$/i;
// prime-rl's episode indexes and annotations have steps and rewards, but are not logs.
const EPISODE_STORE = /[\\/]monitors[\\/]file(\.attempt_\d+)?[\\/]traces([\\/]|$)/;
const TABLE = /\.(csv|tsv)$/i;

export function mayBeLog(name: string): boolean {
  return CANDIDATE.test(name);
}

export async function findTrainingSources(folder: string, names: string[]): Promise<TrainingSource[]> {
  if (EPISODE_STORE.test(folder)) return [];
  const found = await pLimit(8).map(
    names.filter((name) => !isAppleDouble(name)).sort(),
    async (name): Promise<(Sniffed & { file: string }) | null> => {
      const file = join(folder, name);
      if (TABLE.test(name) && (await isManifest(file).catch(() => false)))
        return { file, format: "manifest" };
      const isCandidate = name === STATE_FILE ? await isLatestState(folder) : CANDIDATE.test(name);
      const sniffed =
        isCandidate && !isWandbDebugLog(file) ? await sniffLog(file).catch(skipUnreadable) : null;
      return sniffed && { file, ...sniffed };
    },
  );
  // Each launch writes a separate event file, and each of prime-rl's two processes has a log.
  const groups = groupBy(found.filter(isPresent), ({ file, format }) =>
    format === TENSORBOARD || format === PRIME_RL ? format : file,
  );
  return [...groups.values()].flatMap((group): TrainingSource[] => {
    const files = group.map(({ file }) => file);
    return files[0] === undefined
      ? []
      : [
          {
            kind: group[0]?.format === "manifest" ? "manifest" : "log",
            path: files[0],
            folder,
            files,
            parts: group[0]?.parts,
            runName: group[0]?.runName,
            hasUpdates: group.find(({ hasUpdates }) => hasUpdates)?.hasUpdates,
          },
        ];
  });
}

/**
 * A file that cannot be opened or decompressed is not a log. Disk and network errors may be temporary, so they are
 * rethrown.
 */
function skipUnreadable(error: unknown): null {
  if (["EIO", "ESTALE", "EMFILE", "ENFILE", "ETIMEDOUT"].includes(errorCode(error) ?? "")) throw error;
  return null;
}

/** Resolves a path from the user. Any file is treated as a log, and a folder is searched recursively. */
export async function sourcesAt(given: string): Promise<TrainingSource[]> {
  const path = resolve(given);
  if (!(await stat(given)).isDirectory()) {
    const kind = (await isManifest(path)) ? "manifest" : "log";
    // Only a table's header and a W&B file name their runs, and any other file need not be searched twice.
    const mayName = /^:W&B|^[^\n]* - [^\n]*,/.test(await sniffText(path, 4096)) || TABLE.test(path);
    const { parts, runName: name } = (mayName && kind === "log" && (await sniffLog(path))) || {};
    return [{ kind, path, folder: dirname(path), files: [path], parts, runName: name }];
  }
  const { walkFolders } = await import("../../lib/io/walk");
  const sources = [];
  for await (const { folder, files } of walkFolders(path))
    sources.push(...(await findTrainingSources(folder, files)));
  if (sources.length > 0) return sources;
  throw new UserError(
    `${given} contains no training log or run manifest. If the log has an unusual name, pass its path directly.`,
  );
}

export function isTrainerState({ path }: TrainingSource): boolean {
  return basename(path) === STATE_FILE;
}

/** The run's folder. For a checkpoint's state, this is the parent folder. */
export function runFolder(source: TrainingSource): string {
  return isTrainerState(source) && checkpointNumber(basename(source.folder)) >= 0
    ? dirname(source.folder)
    : source.folder;
}

/** Many logs have the same file name, so common names get their folder as a prefix. */
export function runName(source: TrainingSource): string {
  const file = /tfevents/.test(source.path)
    ? "events"
    : isTrainerState(source)
      ? "trainer_state"
      : basename(source.path);
  const fromSeed = nameFromSeed([...runFolder(source).split(sep), file]);
  if (fromSeed !== null) return fromSeed;
  const isCommon =
    /^(events|trainer_state)$|^(train(ing|er)?(_log)?|(running|experiment)_log|log(ging)?|metrics|output|stdout|nohup|orchestrator)\./.test(
      file,
    );
  return isCommon ? `${relative(dirname(runFolder(source)), runFolder(source))}/${file}` : file;
}

export function isManifestHeader(line: string): boolean {
  return (
    /\b(train|eval)[ _-]log\b/i.test(line) &&
    line.split(/[,;\t|]/).some((cell) => /^\W*variant\W*$/i.test(cell))
  );
}

async function isManifest(file: string): Promise<boolean> {
  return (await sniffText(file, 2048))
    .split(/[\r\n]/)
    .some((line) => !/[{:]/.test(line) && isManifestHeader(line));
}

/** Every checkpoint contains the history so far, and so does the run's folder once the run has ended. */
async function isLatestState(folder: string): Promise<boolean> {
  const own = checkpointNumber(basename(folder));
  const isCheckpoint = !Number.isNaN(own);
  const parent = isCheckpoint ? dirname(folder) : folder;
  const rivals = (await readdir(parent).catch(() => []))
    .filter((name) => checkpointNumber(name) > (isCheckpoint ? own : -1))
    .map((name) => join(parent, name));
  const written = async (place: string): Promise<number> =>
    (await stat(join(place, STATE_FILE)).catch(() => null))?.mtimeMs ?? -Infinity;
  const rivalTimes = await Promise.all(rivals.map(written));
  const time = await written(folder);
  // A run that was resumed has checkpoints that are newer than the state of its first ending.
  return isCheckpoint
    ? rivalTimes.every((other) => other === -Infinity) && (await written(parent)) < time
    : rivalTimes.every((other) => other <= time);
}
