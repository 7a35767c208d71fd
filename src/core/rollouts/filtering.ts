import { setTimeout as sleep } from "node:timers/promises";
import { isAbort } from "../../lib/errors";
import { parseQuery } from "../search/query";
import { type Match, searchRun } from "../search/search";
import type { OpenRun } from "./open-run";

// Most searches end in this time, and so never show a partial list.
const PATIENCE_MS = 150;

/** One search in the background, whose matches can be listed while they come in. */
export class Filtering {
  readonly matches: (Match & { run: OpenRun })[] = [];
  isSearching = true;
  private readonly controller = new AbortController();
  readonly done: Promise<void>;

  constructor(
    runs: Promise<OpenRun[]>,
    readonly filter: string,
    signal: AbortSignal,
  ) {
    const terms = parseQuery(filter);
    const search = async (): Promise<void> => {
      const either = AbortSignal.any([signal, this.controller.signal]);
      for (const run of await runs)
        for await (const match of searchRun(run, terms, either)) this.matches.push({ ...match, run });
      this.isSearching = false;
    };
    this.done = search().catch((error: unknown) => {
      if (!isAbort(error)) throw error;
    });
    // Whoever asks next is told of a failure.
    this.done.catch(() => undefined);
  }

  async settle(): Promise<void> {
    await Promise.race([this.done, sleep(PATIENCE_MS)]);
  }

  cancel(): void {
    this.controller.abort();
  }
}
