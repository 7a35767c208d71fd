import { describeError, errorCode } from "../../lib/errors";
import { DamagedArchiveError } from "../../lib/io/plain-text";
import { type Part, probeFile } from "./probe";
import { hitInTurn, type Phrase, spacedPhrase, type TextLayout } from "./turn-hit";

/** One part of a file, searched without a schema, so that a thread starts quickly. */

export interface PartSearch {
  file: string;
  /** Absent for a compressed file, which must be read from its start. */
  part?: Part;
  layout: TextLayout;
  phrase: Phrase;
}

/** The lines that may contain the phrase, as parallel arrays, which are fast to send between threads. */
export interface PartResult {
  /** Line numbers, counted from the start of the part. */
  lines: number[];
  offsets: number[];
  lengths: number[];
  /** Null if the line must be parsed to confirm the match. */
  snippets: (string | null)[];
  /** For the confirmed matches of a search that needs snippets, since no index has checked their lines. */
  outlines: (string | null)[];
  broken: { line: number; isUnterminated: boolean }[];
  lineFeeds: number;
  /** Why the rest of the file could not be read. */
  failure: string | null;
}

export interface ThreadApi {
  findInPart(search: PartSearch): PartResult;
}

export async function findInPart(
  search: PartSearch,
  signal: AbortSignal = new AbortController().signal,
): Promise<PartResult> {
  const results: PartResult[] = [];
  for (const anchor of search.phrase.anchors) results.push(await findAnchor(search, anchor, signal));
  return results.length === 1 ? (results[0] as PartResult) : merged(results);
}

async function findAnchor(search: PartSearch, anchor: string, signal: AbortSignal): Promise<PartResult> {
  const result = emptyResult();
  const spaced = spacedPhrase(search.layout, search.phrase);
  try {
    result.lineFeeds = await probeFile(
      { ...search, anchor },
      signal,
      (line) => {
        result.lines.push(line.number);
        result.offsets.push(line.offset);
        result.lengths.push(line.bytes.length);
        const snippet = hitInTurn(line, search.layout, search.phrase, spaced);
        result.snippets.push(snippet);
        result.outlines.push(snippet !== null && search.phrase.needsSnippet ? line.outline() : null);
      },
      (line, isUnterminated) => result.broken.push({ line, isUnterminated }),
    );
  } catch (error) {
    if (!isUnreadable(error)) throw error;
    result.failure = describeError(error, search.file);
  }
  return result;
}

function merged(results: PartResult[]): PartResult {
  const byLine = new Map<number, { of: PartResult; at: number }>();
  for (const of of results)
    for (const [at, line] of of.lines.entries())
      if (!byLine.has(line) || of.snippets[at] !== null) byLine.set(line, { of, at });
  const found = [...byLine].sort(([one], [other]) => one - other);
  return {
    ...(results[0] as PartResult),
    lines: found.map(([line]) => line),
    offsets: found.map(([, { of, at }]) => of.offsets[at] as number),
    lengths: found.map(([, { of, at }]) => of.lengths[at] as number),
    snippets: found.map(([, { of, at }]) => of.snippets[at] ?? null),
    outlines: found.map(([, { of, at }]) => of.outlines[at] ?? null),
  };
}

function emptyResult(): PartResult {
  return {
    lines: [],
    offsets: [],
    lengths: [],
    snippets: [],
    outlines: [],
    broken: [],
    lineFeeds: 0,
    failure: null,
  };
}

export function isUnreadable(error: unknown): boolean {
  return error instanceof DamagedArchiveError || errorCode(error) === "EACCES";
}
