import * as z from "zod";
import { cacheFile, readCachedBytes, writeCachedBytes } from "../../lib/io/cache";
import type { FileIndex } from "./file-index";
import type { RecordFile, RecordFormat } from "./record-format";
import type { NumberColumn, SetColumn, WordColumn } from "./segment";
import { pack, unpack } from "../../lib/formats/packed";

/** Each file's index is cached separately, so a new step only needs one file indexed. */

const CACHE_VERSION = 10;

// Entries already have a checksum and a version, and validating each column takes longer than reading it.
const columns = <Column>(): z.ZodType<Map<string, Column>> =>
  z.custom<Map<string, Column>>((value) => value instanceof Map);

const fileIndexSchema: z.ZodType<FileIndex> = z.object({
  identity: z.string(),
  included: z.map(z.string(), z.string()),
  skippedField: z.string().nullable(),
  segment: z.object({
    rows: z.number(),
    numbers: columns<NumberColumn>(),
    words: columns<WordColumn>(),
    sets: columns<SetColumn>(),
  }),
  sha256: z.string().nullable(),
  problems: z.array(z.object({ line: z.number(), problem: z.string() })),
  problemCount: z.number(),
  failure: z.null(),
  resumePoint: z
    .object({
      line: z.number(),
      offset: z.number(),
      problemsBefore: z.number(),
      prefix: z.object({ length: z.number(), crc: z.number() }),
    })
    .nullable(),
});

/** Indexes that this thread still has in memory, such as those from a live run's previous read. */
const inMemory = new Map<string, WeakRef<FileIndex>>();
const finalizer = new FinalizationRegistry<string>((entry) => {
  if (!inMemory.get(entry)?.deref()) inMemory.delete(entry);
});

export function cacheEntryOf(
  { file, source, format, step, split, env, settings, inFull }: RecordFile,
  { version }: RecordFormat,
): string {
  const key = [CACHE_VERSION, source, format, version, file, step, split, env, settings, inFull];
  return cacheFile("index", key);
}

/** The returned index may be stale. */
export async function loadIndex(entry: string, identity: string): Promise<FileIndex | null> {
  const held = inMemory.get(entry)?.deref();
  if (held?.identity === identity) return held;
  const bytes = await readCachedBytes(entry);
  try {
    return bytes && rememberIndex(entry, fileIndexSchema.parse(unpack(bytes)));
  } catch {
    // A newer version of Node may have written the entry.
    return null;
  }
}

export function rememberIndex(entry: string, index: FileIndex): FileIndex {
  inMemory.set(entry, new WeakRef(index));
  finalizer.register(index, entry);
  return index;
}

/** A read error may be temporary, so an index with a failure is not cached. */
export async function saveIndex(entry: string, index: FileIndex): Promise<void> {
  if (index.failure === null) await writeCachedBytes(entry, pack(index));
}
