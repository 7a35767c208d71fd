import { crc32 } from "node:zlib";
import type { DecodedArray, PageHeader } from "hyparquet";
import { readVarInt } from "hyparquet/src/thrift.js";
import type { RangeFile } from "../../io/range-file";
import type { Leaf } from "./reader";

/** hyparquet's decoders trust their input. These keep a damaged page from giving wrong values, or ending the process. */

const CHECKSUM_BLOCK_BYTES = 1 << 18;
const LENGTH_BYTES = 4;
/** Writers fill up their last packed run, some to hundreds of values. */
const MAX_PADDING = 1 << 12;

/** Few writers store one. */
export function checkChecksum(file: RangeFile, header: PageHeader, offset: number): void {
  if (header.crc === undefined) return;
  const end = offset + header.compressed_page_size;
  const buffer = Buffer.allocUnsafe(Math.min(end - offset, CHECKSUM_BLOCK_BYTES));
  let sum = 0;
  for (let at = offset; at < end; at += buffer.length) {
    const block = buffer.subarray(0, end - at);
    file.readInto(block, at);
    sum = crc32(block, sum);
  }
  if (sum !== header.crc >>> 0) throw new Error("a page does not have its checksum");
}

/** A decoder writes out a run of any length, and using up the heap cannot be caught. */
export function checkRuns(bytes: Buffer, header: PageHeader, leaf: Leaf): void {
  const second = header.data_page_header_v2;
  const { num_values = 0, encoding = "PLAIN" } = header.data_page_header ?? second ?? {};
  let at = 0;
  const section = (width: number, statedLength?: number): void => {
    const length = statedLength ?? bytes.readUInt32LE(at);
    if (statedLength === undefined) at += LENGTH_BYTES;
    if (at + length > bytes.length) throw new Error("a page is shorter than its runs");
    checkSection(bytes.subarray(at, (at += length)), width, num_values);
  };
  for (const [maxLevel, length] of [
    [leaf.maxRepetition, second?.repetition_levels_byte_length],
    [leaf.maxDefinition, second?.definition_levels_byte_length],
  ] as const)
    if (maxLevel > 0) section(32 - Math.clz32(maxLevel), length);
    else at += length ?? 0;
  // A page of nulls may end here.
  if (at === bytes.length) return;
  if (encoding === "RLE") section(1);
  else if (encoding.endsWith("_DICTIONARY")) section(bytes.readUInt8(at++), bytes.length - at);
}

/** Decoded bytes are views, which the memory around a page would let run past its end. */
export function checkWithin(bytes: Buffer, values: DecodedArray): void {
  const last: unknown = values[values.length - 1];
  if (!(last instanceof Uint8Array) || last.buffer !== bytes.buffer) return;
  if (last.byteOffset + last.length > bytes.byteOffset + bytes.length)
    throw new Error("a value runs past its page's end");
}

function checkSection(runs: Buffer, width: number, valueCount: number): void {
  const reader = { view: new DataView(runs.buffer, runs.byteOffset, runs.length), offset: 0 };
  for (let seen = 0; seen < valueCount && reader.offset < runs.length;) {
    const head = readVarInt(reader);
    const [isPacked, size] = [(head & 1) === 1, head >>> 1];
    seen += isPacked ? size * 8 : size;
    if (seen > valueCount + MAX_PADDING) throw new Error("a run is longer than its page");
    reader.offset += isPacked ? size * width : Math.ceil(width / 8);
  }
}
