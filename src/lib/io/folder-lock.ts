import { open, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { blameFile, errorCode, nullIfMissing } from "../errors";
import { makeFolder } from "./make-folder";
import { isRunning, MACHINE, removeAbandonedTemporaries, removeQuietly } from "./temporary";

export const LOCK_FILE = ".rollscope-lock";

const HOLDER = `${process.pid}@${hostname()}@${MACHINE}`;
const HEARTBEAT_MS = 2000;
// For a holder on another machine of a shared file system, whose process cannot be asked.
const STALE_MS = 30_000;
const POLL_MS = 100;

/**
 * Runs `work` while no other process works in the folder. The lock names its holder, so that after a
 * crash the next run takes over at once, where locks that go by age alone would make it wait.
 */
export async function withFolderLock<Result>(
  folder: string,
  { signal, onWait }: { signal: AbortSignal; onWait?: () => void },
  work: () => Promise<Result>,
): Promise<Result> {
  const lock = join(folder, LOCK_FILE);
  await makeFolder(folder);
  try {
    for (let tries = 0; !(await tryToTake(lock)); tries++) {
      if (await removeIfAbandoned(lock)) continue;
      if (tries === 0) onWait?.();
      await sleep(POLL_MS, undefined, { signal });
    }
  } catch (error) {
    throw blameFile(error, folder, lock);
  }
  await removeAbandonedTakeover(lock).catch(() => undefined);
  const heartbeat = setInterval(() => {
    utimes(lock, new Date(), new Date()).catch(() => undefined);
  }, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    // After a long suspension, the lock may be another's by now.
    if ((await readFile(lock, "utf8").catch(() => null)) === HOLDER) await removeQuietly(lock);
  }
}

/** Removes the lock and the temporary files of processes that are gone, for a job that finds nothing left to write. */
export async function removeLeftovers(folder: string): Promise<void> {
  const lock = join(folder, LOCK_FILE);
  await removeAbandonedTemporaries(folder);
  await removeAbandonedTakeover(lock)
    .then(() => removeIfAbandoned(lock))
    .catch(() => undefined);
}

async function tryToTake(lock: string): Promise<boolean> {
  const handle = await open(lock, "wx").catch((error: unknown) => {
    if (errorCode(error) !== "EEXIST") throw error;
  });
  if (!handle) return false;
  try {
    await writeFile(handle, HOLDER).finally(() => handle.close());
    return true;
  } catch (error) {
    // A full disk still has room for an empty file.
    await removeQuietly(lock);
    throw error;
  }
}

async function removeIfAbandoned(lock: string): Promise<boolean> {
  if (!(await isAbandoned(lock))) return false;
  // Two waiters can both see a dead holder. Without this second lock, the slower one would remove
  // the lock that the faster one has just taken.
  const takeover = takeoverOf(lock);
  if (!(await tryToTake(takeover))) {
    await removeAbandonedTakeover(lock);
    return false;
  }
  try {
    if (await isAbandoned(lock)) await rm(lock, { force: true });
    return true;
  } finally {
    await rm(takeover, { force: true });
  }
}

function takeoverOf(lock: string): string {
  return `${lock}.takeover`;
}

async function removeAbandonedTakeover(lock: string): Promise<void> {
  if (await isAbandoned(takeoverOf(lock))) await rm(takeoverOf(lock), { force: true });
}

async function isAbandoned(lock: string): Promise<boolean> {
  const holder = await readFile(lock, "utf8").catch(nullIfMissing);
  const stats = await stat(lock).catch(nullIfMissing);
  if (holder === null || stats === null) return false;
  const age = Date.now() - stats.mtimeMs;
  if (holder === "") return age > HEARTBEAT_MS;
  const [pid, host, machine = MACHINE] = holder.split("@");
  return age > STALE_MS || (host === hostname() && machine === MACHINE && !isRunning(Number(pid)));
}
