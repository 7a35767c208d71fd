import { mkdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, nullIfMissing } from "../errors";

export const LOCK_FILE = ".rollscope-lock";

const HOLDER = `${process.pid}@${hostname()}`;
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
  { signal, onWait }: { signal: AbortSignal; onWait: () => void },
  work: () => Promise<Result>,
): Promise<Result> {
  const lock = join(folder, LOCK_FILE);
  await mkdir(folder, { recursive: true });
  for (let tries = 0; !(await tryToTake(lock)); tries++) {
    if (await removeIfAbandoned(lock)) continue;
    if (tries === 0) onWait();
    await sleep(POLL_MS, undefined, { signal });
  }
  const heartbeat = setInterval(() => {
    utimes(lock, new Date(), new Date()).catch(() => undefined);
  }, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    // After a long suspension, the lock may be another's by now.
    if ((await readFile(lock, "utf8").catch(nullIfMissing)) === HOLDER) await rm(lock, { force: true });
  }
}

async function tryToTake(lock: string): Promise<boolean> {
  try {
    await writeFile(lock, HOLDER, { flag: "wx" });
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    throw error;
  }
}

async function removeIfAbandoned(lock: string): Promise<boolean> {
  if (!(await isAbandoned(lock))) return false;
  // Two waiters can both see a dead holder. Without this second lock, the slower one would remove
  // the lock that the faster one has just taken.
  const takeover = `${lock}.takeover`;
  if (!(await tryToTake(takeover))) {
    if (await isAbandoned(takeover)) await rm(takeover, { force: true });
    return false;
  }
  try {
    if (await isAbandoned(lock)) await rm(lock, { force: true });
    return true;
  } finally {
    await rm(takeover, { force: true });
  }
}

async function isAbandoned(lock: string): Promise<boolean> {
  const holder = await readFile(lock, "utf8").catch(nullIfMissing);
  const stats = await stat(lock).catch(nullIfMissing);
  if (holder === null || stats === null) return false;
  const age = Date.now() - stats.mtimeMs;
  if (holder === "") return age > HEARTBEAT_MS;
  const [pid, host] = holder.split("@");
  return age > STALE_MS || (host === hostname() && !isRunning(Number(pid)));
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}
