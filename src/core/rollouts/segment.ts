import { deserialize } from "node:v8";

/** The rows of one file, in typed columns. It is plain data, so that it can be cached and sent between threads. */
export interface Segment {
  rows: number;
  numbers: Map<string, NumberColumn>;
  words: Map<string, WordColumn>;
  sets: Map<string, SetColumn>;
}

export type Values = Float64Array | Float32Array | Uint32Array | Uint16Array | Uint8Array;

/** A single number applies to every row. Rows past the end of an array have no value. */
export type NumberColumn = Values | number;

export interface WordColumn {
  /** Indexes into the dictionary, whose first entry is the empty text. */
  codes: NumberColumn;
  /** Kept serialized until first use, since most jobs read few columns. */
  dictionary: string[] | Uint8Array;
  /** The number of words, set once the column is finished. */
  size?: number;
  /** A two-number hash per word, for joining large dictionaries without decoding them. */
  hashes?: Uint32Array;
}

/** Named numbers that differ from row to row, such as reward parts. They cost nothing in the rows that lack them. */
export interface SetColumn {
  /** Each row's names, as a JSON list. */
  names: WordColumn;
  /** The values of all rows, one after another. */
  values: Values;
}

export function numberIn(column: NumberColumn | undefined, row: number): number {
  return typeof column === "number" ? column : (column?.[row] ?? NaN);
}

/** The number of lines that the rows came from. One line can give several rows. */
export function countLines({ numbers, rows }: Segment): number {
  const lines = numbers.get("line");
  let count = 0;
  for (let row = 0; row < rows; row++)
    if (row === 0 || numberIn(lines, row) !== numberIn(lines, row - 1)) count++;
  return count;
}

export function codeIn({ codes }: WordColumn, row: number): number {
  return typeof codes === "number" ? codes : (codes[row] ?? 0);
}

export function dictionaryOf(column: WordColumn): string[] {
  if (!Array.isArray(column.dictionary)) column.dictionary = deserialize(column.dictionary) as string[];
  return column.dictionary;
}

/** The word that every row has, if there is one. */
export function onlyWordOf(column: WordColumn | undefined): string | undefined {
  return column?.codes === 1 ? dictionaryOf(column)[1] : undefined;
}

/** The hashes are 64-bit, so a million words collide in fewer than one run in ten million. */
export function hashesOf(column: WordColumn): Uint32Array {
  const known = column.hashes;
  // The dictionary of a segment that is still being built grows.
  if (known && (!Array.isArray(column.dictionary) || 2 * column.dictionary.length === known.length))
    return known;
  const words = dictionaryOf(column);
  const hashes = new Uint32Array(2 * words.length);
  for (const [code, word] of words.entries()) {
    let low = 0x9e3779b1;
    let high = 0x85ebca77 ^ word.length;
    for (let at = 0; at < word.length; at++) {
      low = Math.imul(low ^ word.charCodeAt(at), 0xcc9e2d51);
      high = Math.imul(high ^ (low >>> 15) ^ word.charCodeAt(at), 0x1b873593);
      low ^= high >>> 13;
    }
    hashes[2 * code] = Math.imul(low ^ (low >>> 16), 0x85ebca6b) ^ (high >>> 16);
    hashes[2 * code + 1] = high;
  }
  return (column.hashes = hashes);
}

export function wordIn(column: WordColumn | undefined, row: number): string {
  return column ? (dictionaryOf(column)[codeIn(column, row)] ?? "") : "";
}

interface SetLayout {
  /** The name lists, indexed by a row's names code. */
  names: string[][];
  /** Where each row's values start. */
  startOf: (row: number) => number;
}

const layouts = new WeakMap<SetColumn, SetLayout>();

export function layoutOf(column: SetColumn, rows: number): SetLayout {
  const known = layouts.get(column);
  if (known) return known;
  const names = dictionaryOf(column.names).map((list) => (list === "" ? [] : (JSON.parse(list) as string[])));
  const { codes } = column.names;
  const width = typeof codes === "number" ? (names[codes]?.length ?? 0) : null;
  const starts = new Uint32Array(width === null ? rows : 0);
  for (let row = 1; row < starts.length; row++)
    starts[row] = (starts[row - 1] as number) + (names[codeIn(column.names, row - 1)]?.length ?? 0);
  const layout = {
    names,
    startOf: (row: number) => (width === null ? (starts[row] as number) : row * width),
  };
  layouts.set(column, layout);
  return layout;
}

export function setIn({ sets, rows }: Segment, key: string, row: number): Record<string, number> {
  const column = sets.get(key);
  if (!column) return {};
  const { names, startOf } = layoutOf(column, rows);
  const start = startOf(row);
  return Object.fromEntries(
    (names[codeIn(column.names, row)] ?? []).map((name, at) => [name, column.values[start + at] ?? NaN]),
  );
}
