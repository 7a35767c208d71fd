import { createHash, randomBytes } from "node:crypto";
import { readlinkSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { errorCode } from "../errors";
import { removeFile } from "./files-in-use";

/** A temporary file's name identifies the process writing it, so the next process can clean up after a crash. */

const TEMPORARY = /^(.*)\.rollscope-([0-9a-f]{8})-(\d+)-[0-9a-f]{8}\.tmp$/s;
// For a writer on another machine of a shared file system, whose process cannot be checked.
const STALE_MS = 24 * 3600_000;
const MACHINE = createHash("sha256").update(`${hostname()} ${processNamespace()}`).digest("hex").slice(0, 8);

export function temporaryFor(file: string): string {
  const owner = `${MACHINE}-${process.pid}-${randomBytes(4).toString("hex")}`;
  return `${file.slice(0, file.lastIndexOf(basename(file)))}${stemOf(file)}.rollscope-${owner}.tmp`;
}

/** Removes the temporary files of dead processes. Never throws, since the caller's work does not depend on it. */
export async function removeAbandonedTemporaries(folder: string): Promise<void> {
  for (const name of await readdir(folder).catch(() => [])) {
    const [, stem = "", machine, pid] = TEMPORARY.exec(name) ?? [];
    if (machine === undefined) continue;
    const path = join(folder, name);
    const stats = await lstat(path).catch(() => null);
    const isStale = stats !== null && Date.now() - stats.mtimeMs > STALE_MS;
    if (!isStale && (machine !== MACHINE || isRunning(Number(pid)))) continue;
    if (stats && stats.size > 0) await removeReservation(join(folder, stem), stats.mtimeMs);
    await removeQuietly(path);
  }
}

/** Without hard links, `linkExclusive` reserves the final name with an empty file, which a kill can leave behind. */
async function removeReservation(file: string, writtenMs: number): Promise<void> {
  const stats = await lstat(file).catch(() => null);
  if (stats?.isFile() && stats.size === 0 && stats.mtimeMs >= writtenMs) await removeQuietly(file);
}

/** For a caller whose lock shows that nobody else is writing the file, on any machine. */
export async function removeTemporariesOf(file: string): Promise<void> {
  for (const name of await readdir(dirname(file)))
    if (TEMPORARY.exec(name)?.[1] === stemOf(file)) await removeQuietly(join(dirname(file), name));
}

/** A failed cleanup must neither hide an earlier error nor turn a success into a failure. */
export function removeQuietly(file: string): Promise<void> {
  return removeFile(file).catch(() => undefined);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}

/** Short enough that the temporary name fits in 255 bytes wherever the file's own does. */
function stemOf(file: string): string {
  return Array.from(basename(file)).slice(0, 50).join("");
}

/** Containers can share a host's name and its folders without seeing each other's processes. */
function processNamespace(): string {
  try {
    return readlinkSync("/proc/self/ns/pid");
  } catch {
    return "";
  }
}
