import { closeSync, existsSync, lstatSync, openSync, rmSync, writevSync } from "node:fs";
import { chmod, lstat, mkdir, readdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { renameFile } from "./files-in-use";
import { makeFolder } from "./make-folder";
import { type Content, withTemporary } from "./safe-write";

/** The cache and state contain parts of runs, which other users of a shared machine must not read. */

const FOLDER_MODE = 0o700;
const FILE_MODE = 0o600;
const STICKY = 0o1000;

export async function makePrivateFolder(folder: string): Promise<void> {
  // `makeFolder` is called only for its clearer error message.
  await mkdir(folder, { recursive: true, mode: FOLDER_MODE }).catch(() => makeFolder(folder));
}

/** Like `writeSafely`, but the file is readable only by its owner from the moment it is created. */
export async function writePrivately(file: string, content: Content): Promise<void> {
  await makePrivateFolder(dirname(file));
  await withTemporary(file, content, (temporary) => renameFile(temporary, file), FILE_MODE);
}

/** For content with its own integrity check. Any existing file is removed first, since it may be a symlink. */
export async function writePrivatelyInPlace(file: string, content: Uint8Array[]): Promise<void> {
  if (!existsSync(dirname(file))) await makePrivateFolder(dirname(file));
  // For a missing file, `rmSync` throws and catches an error, which takes longer than the write.
  if (lstatSync(file, { throwIfNoEntry: false })) rmSync(file, { force: true });
  const descriptor = openSync(file, "wx", FILE_MODE);
  try {
    writevSync(descriptor, content);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Recursively makes our entries in an existing folder private. The folder itself is changed only if it contains nothing
 * else, since a setting may point to a folder with other uses. Never throws, since some file systems have no modes.
 */
export async function restrictFolder(folder: string, isOurs: (name: string) => boolean): Promise<void> {
  const names = await readdir(folder).catch(() => null);
  if (names === null) return;
  await Promise.all(names.filter(isOurs).map((name) => restrictTree(join(folder, name))));
  if (names.every(isOurs)) await restrict(await realpath(folder).catch(() => folder));
}

async function restrictTree(path: string): Promise<void> {
  if ((await restrict(path)) === "folder") await restrictFolder(path, () => true);
}

/** Symlinks are skipped, since they may point anywhere, and so are shared folders such as /tmp. */
async function restrict(path: string): Promise<"folder" | "other"> {
  const stats = await lstat(path).catch(() => null);
  if (!stats || stats.isSymbolicLink() || stats.mode & STICKY) return "other";
  if (stats.mode & 0o077) await chmod(path, stats.mode & FOLDER_MODE).catch(() => undefined);
  return stats.isDirectory() ? "folder" : "other";
}
