import { labelsIdentity } from "../core/rollouts/labels/attachments";
import { OpenRun } from "../core/rollouts/open-run";
import type { LocatedRun } from "../core/rollouts/run";
import { isInFull } from "../core/rollouts/summaries";
import { filesIdentity } from "../lib/io/cache";
import { sum } from "../lib/stats/basic";

// The most recently used run is kept whatever its size.
const MAX_ROWS = 2_000_000;
const MAX_RUNS = 32;

interface Kept {
  identity: string;
  run: Promise<OpenRun>;
  /** Null until the run has been read. */
  rows: number | null;
  /** The number of calls waiting for the run to be read. */
  waiting: number;
  controller: AbortController;
}

/** An LRU cache of open runs, each valid until its files change. Concurrent calls share one read. */
export class RunCache {
  /** The least recently used first. */
  private readonly runs = new Map<string, Kept>();

  async read(located: LocatedRun, signal: AbortSignal): Promise<OpenRun> {
    const identity = await identityOf(located);
    signal.throwIfAborted();
    const key = JSON.stringify([located.path, isInFull(located)]);
    const earlier = this.runs.get(key);
    const isUsable = earlier?.identity === identity && !earlier.controller.signal.aborted;
    const kept = isUsable ? earlier : startReading(located, identity);
    this.runs.delete(key);
    this.runs.set(key, kept);
    const run = await waitFor(kept, signal);
    if (isUsable && run.reader.isStale?.()) {
      this.runs.delete(key);
      return this.read(located, signal);
    }
    this.dropOldest();
    await run.refreshMarks();
    return run.copy();
  }

  private dropOldest(): void {
    for (const key of [...this.runs.keys()].slice(0, -1)) {
      const rows = sum(Array.from(this.runs.values(), (kept) => kept.rows ?? 0));
      if (this.runs.size > MAX_RUNS || rows > MAX_ROWS) this.runs.delete(key);
    }
  }
}

function startReading(located: LocatedRun, identity: string): Kept {
  const controller = new AbortController();
  const kept: Kept = {
    identity,
    run: OpenRun.list(located, controller.signal),
    rows: null,
    waiting: 0,
    controller,
  };
  kept.run.then(
    ({ table }) => (kept.rows = table.size),
    // The next call tries again.
    () => controller.abort(),
  );
  return kept;
}

/** A cancelled call aborts the read only if no other call is waiting for it. */
function waitFor(kept: Kept, signal: AbortSignal): Promise<OpenRun> {
  kept.waiting++;
  return new Promise((resolve, reject) => {
    const leave = (): void => {
      if (--kept.waiting === 0 && kept.rows === null) kept.controller.abort();
      reject(signal.reason as Error);
    };
    signal.addEventListener("abort", leave);
    void kept.run.then(resolve, reject).finally(() => signal.removeEventListener("abort", leave));
  });
}

async function identityOf(located: LocatedRun): Promise<string> {
  const { files, records } = located;
  const all = new Set([...files, ...records.flatMap(({ file, companions = [] }) => [file, ...companions])]);
  return JSON.stringify(records) + (await filesIdentity([...all])) + (await labelsIdentity(located));
}
