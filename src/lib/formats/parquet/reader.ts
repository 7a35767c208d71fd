import type {
  ColumnMetaData,
  DecodedArray,
  FileMetaData,
  PageHeader,
  ParquetType,
  SchemaElement,
  SchemaTree,
} from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { readDataPage, readDataPageV2 } from "hyparquet/src/datapage.js";
import { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
import { readPlain } from "hyparquet/src/plain.js";
import { getMaxDefinitionLevel, getMaxRepetitionLevel } from "hyparquet/src/schema.js";
import { describeError, errorCode, UserError } from "../../errors";
import { type FileVersion, RangeFile } from "../../io/range-file";
import { formatBytes, grouped } from "../../text";
import { Decompressor } from "./codecs";
import { locateFooter, MAGIC, TRAILER_BYTES } from "./footer";
import { checkChecksum, checkRuns, checkSize, checkWithin, readerOf } from "./page-checks";
import { Scratch } from "./scratch";
import { checkStruct } from "./thrift-check";

/** A column as it is stored. A list or a struct has one for each of its primitive fields. */
export interface Leaf {
  path: string[];
  type: ParquetType;
  element: SchemaElement;
  schemaPath: SchemaTree[];
  maxDefinition: number;
  maxRepetition: number;
}

/** As it is stored: a string is its bytes, and a timestamp its integer. */
export type StoredValue = Uint8Array | bigint | number | boolean;

/** One value, or one null or empty list, of a leaf. Bytes are valid only until the next cell is asked for. */
export interface Cell {
  row: number;
  definition: number;
  repetition: number;
  value: StoredValue | null;
}

export interface RowGroup {
  firstRow: number;
  rowCount: number;
  /** In the order of the leaves. */
  chunks: (ColumnMetaData | undefined)[];
}

/** Says which rows to read. */
export type RowFilter = (row: number) => boolean;

interface StoredPage {
  header: PageHeader;
  offset: number;
}

interface DecodedPage {
  definitionLevels: ArrayLike<number>;
  repetitionLevels: ArrayLike<number>;
  dataPage: DecodedArray;
}

const HEADER_BYTES = 1 << 12;
const MAX_HEADER_BYTES = 1 << 28;
const MAX_FOOTER_BYTES = 64_000_000;
// Callers keep something of every row, and a few bytes can state billions of them.
const MAX_ROWS = 10_000_000;
const MAX_COLUMN_BYTES = 1_000_000_000;
const EVERY_ROW: RowFilter = () => true;

/**
 * Reads Parquet one page at a time, with hyparquet's decoders. Its own reader holds a whole column of a row
 * group, which in a file of archives is the whole file. Read one column at a time: they share their memory.
 */
export class ParquetFile {
  readonly metadata: FileMetaData;
  readonly columnNames: string[];
  readonly leaves: Leaf[];
  readonly groups: RowGroup[] = [];
  readonly rowCount: number = 0;
  private readonly decompressor: Decompressor;
  private readonly valueScratch = new Scratch();
  private readonly indexScratch = new Scratch();

  constructor(readonly file: RangeFile) {
    const footer = locateFooter(file);
    if (!footer) throw notParquet(file);
    try {
      if (footer.length > MAX_FOOTER_BYTES) throw new Error(`it is over ${formatBytes(MAX_FOOTER_BYTES)}`);
      const bytes = file.read(footer.offset, footer.length + TRAILER_BYTES);
      checkStruct(bytes);
      this.metadata = parquetMetadata(bytes, { geoparquet: false });
      const root = parquetSchema(this.metadata);
      this.columnNames = root.children.map(({ element }) => element.name);
      this.leaves = leavesUnder([root]);
    } catch (error) {
      throw this.damaged("its footer", error);
    }
    for (const { num_rows, columns } of this.metadata.row_groups) {
      const chunks = columns.map(({ meta_data }) => meta_data);
      this.groups.push({ firstRow: this.rowCount, rowCount: Number(num_rows), chunks });
      this.rowCount += Number(num_rows);
      if (!(Number(num_rows) >= 0)) throw file.damaged("a row group states no number of rows");
    }
    if (this.rowCount > MAX_ROWS)
      throw new UserError(
        `${file.path} has more than ${grouped(MAX_ROWS)} rows. Split it into smaller files.`,
      );
    this.decompressor = new Decompressor(file);
  }

  keyValue(key: string): string | null {
    return this.metadata.key_value_metadata?.findLast((entry) => entry.key === key)?.value ?? null;
  }

  /** The column of that name, if it holds one value of such a type in each row. */
  flatColumn(name: string, ...types: ParquetType[]): Leaf | null {
    const leaf = this.leaves.find(({ path }) => path.length === 1 && path[0] === name);
    return leaf?.maxRepetition === 0 && types.includes(leaf.type) ? leaf : null;
  }

  /** A whole flat column, for those whose values are small. */
  readColumn<Value>(leaf: Leaf, convert: (value: StoredValue) => Value): (Value | null)[] {
    let bytes = 0;
    return Array.from(this.cells(leaf), ({ value }) => {
      if (value instanceof Uint8Array && (bytes += value.length) > MAX_COLUMN_BYTES)
        throw new UserError(
          `${this.file.path} has over ${formatBytes(MAX_COLUMN_BYTES)} in its column "${leaf.path.join(".")}". Split it into smaller files.`,
        );
      return value === null ? null : convert(value);
    });
  }

  *cells(leaf: Leaf, wants: RowFilter = EVERY_ROW, groups: RowGroup[] = this.groups): Generator<Cell> {
    try {
      for (const group of groups) yield* this.cellsOfGroup(leaf, wants, group);
    } catch (error) {
      throw this.damaged(`its column "${leaf.path.join(".")}"`, error);
    }
  }

  private *cellsOfGroup(leaf: Leaf, wants: RowFilter, group: RowGroup): Generator<Cell> {
    const chunk = group.chunks[this.leaves.indexOf(leaf)];
    if (chunk?.type !== leaf.type) throw new Error("a row group lacks it");
    if (leaf.maxRepetition === 0 && Number(chunk.num_values) !== group.rowCount) throw wrongRowCount();
    if (!wantsAny(wants, group.firstRow, group.rowCount)) return;
    const lastRow = group.firstRow + group.rowCount - 1;
    let dictionaryPage: StoredPage | null = null;
    let dictionary: DecodedArray | null = null;
    let row = group.firstRow - 1;
    let valuesLeft = Number(chunk.num_values);
    for (const page of this.pagesOf(chunk)) {
      if (page.header.type === "DICTIONARY_PAGE") dictionaryPage = page;
      const header = page.header.data_page_header ?? page.header.data_page_header_v2;
      if (!header) continue;
      valuesLeft -= header.num_values;
      if (!(header.num_values >= 0 && valuesLeft >= 0)) throw wrongRowCount();
      if (leaf.maxRepetition === 0 && !wantsAny(wants, row + 1, header.num_values)) {
        row += header.num_values;
        continue;
      }
      // A writer gives up on a dictionary that has grown large, so the plain pages after it take its memory.
      const isIndexed = header.encoding.endsWith("_DICTIONARY");
      dictionary = isIndexed ? (dictionary ?? this.readDictionary(leaf, chunk, dictionaryPage)) : null;
      const scratch = isIndexed ? this.indexScratch : this.valueScratch;
      const { definitionLevels, repetitionLevels, dataPage } = this.readPage(leaf, chunk, page, scratch);
      for (let index = 0, next = 0; index < header.num_values; index++) {
        const [definition, repetition] = [definitionLevels[index] ?? 0, repetitionLevels[index] ?? 0];
        if (repetition === 0) row++;
        if (definition > leaf.maxDefinition || repetition > leaf.maxRepetition || row < group.firstRow)
          throw new Error("a value's nesting does not fit the column");
        if (row > lastRow) throw wrongRowCount();
        const value = definition === leaf.maxDefinition ? valueAt(dataPage, next++, dictionary) : null;
        if (wants(row)) yield { row, definition, repetition, value };
      }
    }
    if (row !== lastRow) throw wrongRowCount();
  }

  private *pagesOf(chunk: ColumnMetaData): Generator<StoredPage> {
    // Some writers put 0 for a dictionary that they did not write.
    let offset = Number(chunk.dictionary_page_offset ?? 0) || Number(chunk.data_page_offset);
    const end = offset + Number(chunk.total_compressed_size);
    while (offset < end) {
      const page = this.readHeader(offset, end);
      offset = page.offset + page.header.compressed_page_size;
      if (!(offset >= page.offset && offset <= end)) throw new Error("a page runs past the column's end");
      yield page;
    }
  }

  /** A header does not state its length, and its statistics can quote whole values. */
  private readHeader(offset: number, end: number): StoredPage {
    for (let length = HEADER_BYTES; ; length *= 16) {
      const bytes = this.file.read(offset, Math.min(length, end - offset));
      const reader = readerOf(bytes);
      try {
        checkStruct(bytes);
        const header = parquetHeader(reader);
        return { header, offset: offset + reader.offset };
      } catch (error) {
        if (length >= Math.min(end - offset, MAX_HEADER_BYTES)) throw error;
      }
    }
  }

  private readDictionary(leaf: Leaf, chunk: ColumnMetaData, page: StoredPage | null): DecodedArray {
    const count = page?.header.dictionary_page_header?.num_values;
    if (!page || count === undefined) throw new Error("its dictionary is missing");
    const bytes = memoryFor(leaf, page, this.valueScratch);
    this.unpack(bytes, chunk, page);
    const values = readPlain(readerOf(bytes), leaf.type, count, leaf.element.type_length);
    checkWithin(bytes, values);
    return values;
  }

  private readPage(leaf: Leaf, chunk: ColumnMetaData, page: StoredPage, scratch: Scratch): DecodedPage {
    const { header } = page;
    const bytes = memoryFor(leaf, page, scratch);
    this.unpack(bytes, chunk, page);
    checkRuns(bytes, header, leaf);
    // The rest of hyparquet's decoder settings concern converting values, which stay as they are stored.
    const decoder = { ...leaf, codec: "UNCOMPRESSED" } as unknown as Parameters<typeof readDataPage>[2];
    const decoded = header.data_page_header
      ? readDataPage(bytes, header.data_page_header, decoder)
      : readDataPageV2(bytes, header, decoder);
    checkWithin(bytes, decoded.dataPage);
    return decoded;
  }

  private unpack(bytes: Buffer, chunk: ColumnMetaData, { header, offset }: StoredPage): void {
    checkChecksum(this.file, header, offset);
    // In a page of the second version, the levels come first and are never compressed.
    const second = header.data_page_header_v2;
    const levels =
      (second?.definition_levels_byte_length ?? 0) + (second?.repetition_levels_byte_length ?? 0);
    const codec = second?.is_compressed === false ? "UNCOMPRESSED" : chunk.codec;
    this.file.readInto(bytes.subarray(0, levels), offset);
    this.decompressor.readInto(
      bytes.subarray(levels),
      codec,
      offset + levels,
      header.compressed_page_size - levels,
    );
  }

  private damaged(part: string, error: unknown): unknown {
    const isFromSystem = /^E[A-Z]+$/.test(errorCode(error) ?? "");
    if (error instanceof UserError || isFromSystem) return error;
    return this.file.damaged(`${part} cannot be read (${describeError(error)})`);
  }
}

export async function withParquet<Result>(
  file: string | FileVersion,
  use: (parquet: ParquetFile) => Result | Promise<Result>,
): Promise<Result> {
  const opened = new RangeFile(file);
  try {
    return await use(new ParquetFile(opened));
  } finally {
    opened.close();
  }
}

function leavesUnder(schemaPath: SchemaTree[]): Leaf[] {
  const node = schemaPath.at(-1);
  if (!node) return [];
  const { element, children, path } = node;
  if (children.length > 0 || !element.type)
    return children.flatMap((child) => leavesUnder([...schemaPath, child]));
  const maxDefinition = getMaxDefinitionLevel(schemaPath);
  // Some writers mark the root as repeated, which counts for nothing.
  const rootless = schemaPath.map((step, depth) => (depth > 0 ? step : { ...step, element: { name: "" } }));
  const maxRepetition = getMaxRepetitionLevel(rootless);
  return [{ path, type: element.type, element, schemaPath: rootless, maxDefinition, maxRepetition }];
}

/** Only pages of bytes grow large. The others get memory that ends where they do, so no decoder reads on. */
function memoryFor(leaf: Leaf, { header }: StoredPage, scratch: Scratch): Buffer {
  checkSize(header, leaf);
  const length = header.uncompressed_page_size;
  return leaf.type === "BYTE_ARRAY" ? scratch.take(length) : Buffer.allocUnsafeSlow(length);
}

function wrongRowCount(): Error {
  return new Error("it has another number of rows than the footer states");
}

function valueAt(values: DecodedArray, index: number, dictionary: DecodedArray | null): StoredValue {
  const value = (dictionary ? dictionary[values[index] as number] : values[index]) as StoredValue | undefined;
  if (value === undefined) throw new Error("a page has too few values");
  return value;
}

function wantsAny(wants: RowFilter, first: number, count: number): boolean {
  for (let row = first; row < first + count; row++) if (wants(row)) return true;
  return false;
}

function notParquet(file: RangeFile): UserError {
  const start = file.read(0, Math.min(file.size, 64)).toString("latin1");
  if (start.startsWith(MAGIC)) return file.damaged("it has no Parquet footer");
  return new UserError(
    start.startsWith("version https://git-lfs")
      ? `${file.path} is a Git LFS pointer. Run \`git lfs pull\`.`
      : `${file.path} is not a Parquet file. Check the path.`,
  );
}
