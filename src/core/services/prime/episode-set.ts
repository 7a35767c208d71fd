import { stat } from "node:fs/promises";
import { basename, dirname, relative } from "node:path";
import { groupBy } from "../../../lib/collections";
import { UsageError, UserError } from "../../../lib/errors";
import { scanLines } from "../../../lib/formats/json-lines";
import { plainChunks } from "../../../lib/io/plain-text";
import { displayPath } from "../../../lib/paths";
import { byCodePoint, grouped, plural } from "../../../lib/text";
import type { JobContext } from "../../jobs/job";
import { usedWords } from "../../rollouts/columns";
import type { Split } from "../../rollouts/log-hints";
import type { RecordFile } from "../../rollouts/record-format";
import { SPLIT, STEP } from "../../rollouts/row";
import type { LocatedRun } from "../../rollouts/run";
import type { RolloutTable } from "../../rollouts/table";

/** Decides which of a run's episodes make up each evaluation. */

export interface EpisodeSet {
  /** The episodes' file, or the run's path if there are several files. */
  path: string;
  /** The folder's name is used as the id of a run that records none. */
  folder: string;
  /** The run's name for its environment. */
  env: string | null;
  /** Set if the run could produce other evaluations, so this one's name must distinguish it. */
  label: { env: string | null; step: number | null } | null;
  /** The run has other environments too, so its settings do not describe this one. */
  hasOtherEnvironments: boolean;
  notes: string[];
  /** Visits the lines in order, awaiting any promise that the callback returns. `file` is set if there are several. */
  scan(
    options: { signal: AbortSignal; onProgress?: (fraction: number) => void },
    onLine: (line: number, text: string | null, file?: string) => unknown,
  ): Promise<void>;
}

export interface Choice {
  /** The split of a training run to push. Defaults to its evals. */
  split?: Split;
  /** One of the run's environments, by the run's name for it. */
  only?: string;
}

export function wholeFile(file: string): EpisodeSet {
  return {
    path: file,
    folder: dirname(file),
    env: null,
    label: null,
    hasOtherEnvironments: false,
    notes: [],
    async scan({ signal, onProgress }, onLine) {
      const { size } = await stat(file);
      const chunks = plainChunks(file, { signal, onProgress: (bytes) => onProgress?.(bytes / size) });
      await scanLines(chunks, ({ line }, text) => onLine(line, text));
    },
  };
}

/**
 * Returns one set per environment. For a training run, uses each environment's last eval, or all evals at the requested
 * steps.
 */
export async function divideRun(
  located: LocatedRun,
  choice: Choice,
  context: JobContext,
): Promise<EpisodeSet[]> {
  context.progress({ message: "Reading the run", fraction: null });
  const reader = await located.open(context.signal);
  await reader.index();
  const gaps = reader.gaps();
  const cut = gaps.find(({ isCutShort }) => isCutShort);
  if (cut) throw new UserError(`Nothing was sent, since part of the run is missing. ${cut.message}`);
  const table = reader.table();
  const notes = gaps.map(({ message }) => message);
  const names = usedWords(table.words("own.env"));
  const envOf = (row: number): string => (names.length > 1 ? table.word("own.env", row) : (names[0] ?? ""));
  const byEnv = groupBy(rowsOfSplit(located, table, choice, notes), envOf);
  const unnamed = names.length > 1 ? byEnv.get("") : undefined;
  if (unnamed) {
    notes.push(
      `Skipped ${plural(unnamed.length, "rollout")} with no environment name, since the run has several environments.`,
    );
    byEnv.delete("");
  }
  const chosen = [...byEnv]
    .filter(([env]) => env === (choice.only ?? env))
    .sort(([one], [other]) => byCodePoint(one, other));
  if (chosen.length === 0 && choice.only !== undefined)
    throw new UsageError(
      `--only ${choice.only} matches nothing to push. Available environments: ${[...byEnv.keys()].join(", ") || "none"}.`,
    );
  const hasEvalSteps = table.hasNumbers(STEP) && choice.split !== "train";
  const steps = table.numbers(STEP);
  const sets = chosen.flatMap(([env, rows]): EpisodeSet[] => {
    const evals = [...groupBy(rows, (row) => (hasEvalSteps ? (steps[row] as number) : NaN))].sort(
      ([one], [other]) => one - other,
    );
    const sent = located.part?.steps ? evals : evals.slice(-1);
    if (sent.length < evals.length)
      notes.push(
        `${env || "The run"} was evaluated at ${plural(evals.length, "step")}, and only the last is sent. Add @STEP or @FROM..TO to the run's path to push other steps.`,
      );
    const isOneOfMany =
      byEnv.size > 1 ||
      evals.length > 1 ||
      (hasEvalSteps && (located.records.length > 1 || located.part?.steps !== undefined));
    const most = Math.max(...evals.map(([, own]) => own.length));
    return sent.map(([step, own]) => ({
      ...linesOf(located, table, own),
      env: env || null,
      label: isOneOfMany ? { env: env || null, step: Number.isNaN(step) ? null : step } : null,
      hasOtherEnvironments: names.length > 1,
      notes:
        own.length < most
          ? [
              `This eval has ${plural(own.length, "rollout")}, but another step has ${grouped(most)}. It may be unfinished.`,
            ]
          : [],
    }));
  });
  sets[0]?.notes.unshift(...notes);
  return sets;
}

function rowsOfSplit(
  located: LocatedRun,
  table: RolloutTable,
  { split = "validation" }: Choice,
  notes: string[],
): Uint32Array {
  const all = table.attemptStarts;
  const isTraining = (row: number): boolean => table.word(SPLIT, row) === "train";
  const rows = all.filter((row) => isTraining(row) === (split === "train"));
  const name = displayPath(located.path);
  if (rows.length === 0 && all.length > 0)
    throw new UserError(
      split === "train"
        ? `${name} has no training rollouts. Leave out --split.`
        : `${name} has only training rollouts, which are not an evaluation. To push them as one anyway, pass --split train.`,
    );
  if (split === "train")
    notes.push("These are training rollouts, and the platform will show them as an evaluation.");
  else if (rows.length < all.length)
    notes.push(`Skipped ${plural(all.length - rows.length, "training rollout")}.`);
  return rows;
}

function linesOf(
  located: LocatedRun,
  table: RolloutTable,
  rows: number[],
): Pick<EpisodeSet, "path" | "folder" | "scan"> {
  const files = [...groupBy(rows, (row) => table.partOf(row).record as RecordFile)];
  const only = files.length === 1 ? files[0]?.[0].file : undefined;
  return {
    path: only ?? located.path,
    folder: located.records.length === 1 && only !== undefined ? dirname(only) : located.folder,
    async scan({ signal, onProgress }, onLine) {
      let done = 0;
      for (const [record, own] of files) {
        // Aborting this releases any decompressed copy of the file.
        const reading = new AbortController();
        const read = (await located.source.formatOf(record)).container.open(record.file, reading.signal);
        try {
          for (const row of own) {
            signal.throwIfAborted();
            const span = table.spanOf(row);
            const { text, checksum } = await read(span);
            if (checksum !== span.checksum)
              throw new UserError(
                `${basename(record.file)} has changed since the push began. Push it again once it is finished.`,
              );
            await onLine(
              span.line,
              text,
              only === undefined ? relative(located.folder, record.file) : undefined,
            );
            if (++done % 100 === 0) onProgress?.(done / rows.length);
          }
        } finally {
          reading.abort();
        }
      }
    },
  };
}
