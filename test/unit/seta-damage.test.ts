import { join } from "node:path";
import { crc32 } from "node:zlib";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { expect, test } from "vitest";
import { withParquet } from "../../src/lib/formats/parquet/reader";
import { tempFolder, write } from "../support/files";

const [PLAIN, RLE, RLE_DICTIONARY] = [0, 3, 8];
const sized = (...bytes: number[]) => [bytes.length, 0, 0, 0, ...bytes];
const run = (count: number, value: number) => [count << 1, value];
const ENDLESS_RUN = [0xfe, 0xff, 0xff, 0xff, 0x07, 0];
const DEFINED = sized(...run(2, 1));
const WORDS = [...sized(97), ...sized(98)];

interface Shape {
  type?: "BYTE_ARRAY" | "INT32" | "BOOLEAN";
  /** In the footer's entry for the chunk. */
  chunkType?: "INT32";
  repetition?: "OPTIONAL" | "REPEATED";
  dictionary?: number[];
  encoding?: number;
  /** Makes it a page of the second version. */
  levels?: number[];
  body?: number[];
  crc?: number;
  rows?: number;
}

/** Reads an uncompressed file of one column, with one data page of two values. */
function read(shape: Shape) {
  const { type = "BYTE_ARRAY", repetition = "OPTIONAL", encoding = PLAIN, rows = 2, levels } = shape;
  const file = new ByteWriter();
  const page = (kind: number, bytes: number[], fields: object) => {
    serializeTCompactProtocol(file, {
      field_1: kind,
      field_2: bytes.length,
      field_3: bytes.length,
      ...fields,
    });
    file.appendBytes(Buffer.from(bytes));
  };
  file.appendBytes(Buffer.from("PAR1"));
  if (shape.dictionary) page(2, shape.dictionary, { field_7: { field_1: 2, field_2: PLAIN } });
  const body = shape.body ?? [...DEFINED, ...WORDS];
  if (levels)
    page(3, [...levels, ...body], {
      field_8: { field_1: 2, field_2: 0, field_3: 2, field_4: encoding, field_5: levels.length, field_6: 0 },
    });
  else
    page(0, body, {
      field_4: shape.crc,
      field_5: { field_1: 2, field_2: encoding, field_3: RLE, field_4: RLE },
    });
  const size = BigInt(file.offset - 4);
  const chunk: any = {
    type: shape.chunkType ?? type,
    encodings: ["PLAIN"],
    path_in_schema: ["a"],
    codec: "UNCOMPRESSED",
    num_values: 2n,
    total_uncompressed_size: size,
    total_compressed_size: size,
    data_page_offset: 4n,
  };
  writeMetadata(file, {
    version: 2,
    schema: [
      { name: "schema", num_children: 1 },
      { name: "a", type, repetition_type: repetition },
    ],
    num_rows: 2n,
    row_groups: [
      { columns: [{ file_offset: 4n, meta_data: chunk }], total_byte_size: size, num_rows: BigInt(rows) },
    ],
    metadata_length: 0,
  });
  file.appendBytes(Buffer.from("PAR1"));
  return withParquet(write(join(tempFolder(), "a.parquet"), Buffer.from(file.getBytes())), (parquet) =>
    parquet.readColumn(parquet.leaves[0], (value) =>
      value instanceof Uint8Array ? Buffer.from(value).toString() : value,
    ),
  );
}

const indexed = { dictionary: WORDS, encoding: RLE_DICTIONARY };

test.each<[string, Shape, unknown[]]>([
  ["plain", {}, ["a", "b"]],
  ["with its checksum", { crc: crc32(Buffer.from([...DEFINED, ...WORDS])) | 0 }, ["a", "b"]],
  ["padded", { body: [...DEFINED, ...WORDS, 0, 0, 0, 0] }, ["a", "b"]],
  ["indexed", { ...indexed, body: [...DEFINED, 1, ...run(2, 1)] }, ["b", "b"]],
  ["of the second version", { ...indexed, levels: run(2, 1), body: [1, ...run(2, 0)] }, ["a", "a"]],
  ["of integers", { type: "INT32", body: [...DEFINED, 7, 0, 0, 0, 8, 0, 0, 0] }, [7, 8]],
  ["of booleans", { type: "BOOLEAN", encoding: RLE, body: [...DEFINED, ...DEFINED] }, [true, true]],
])("a sound page is read: %s", async (_, shape, expected) => {
  expect(await read(shape)).toEqual(expected);
});

test.each<[string, Shape]>([
  ["a value that runs past its page", { body: [...DEFINED, ...sized(97), 3, 0, 0, 0, 98] }],
  [
    "a value that runs past its dictionary",
    { ...indexed, dictionary: [...sized(97), 3, 0, 0, 0, 98], body: [...DEFINED, 1, ...run(2, 1)] },
  ],
  ["too few integers", { type: "INT32", body: [...DEFINED, 7, 0, 0, 0] }],
  ["a level above the column's", { body: [...sized(...run(2, 3)), ...WORDS] }],
  [
    "a list that starts in its middle",
    { repetition: "REPEATED", rows: 1, body: [...sized(...run(1, 1), ...run(1, 0)), ...DEFINED, ...WORDS] },
  ],
  ["a wrong checksum", { crc: 1 }],
  ["a row group that hides its rows", { rows: 0 }],
  ["a row group of fewer than no rows", { rows: -2 }],
  ["a chunk of another type", { chunkType: "INT32" }],
  ["endless levels", { body: [...sized(...ENDLESS_RUN), ...WORDS] }],
  ["endless indices", { ...indexed, body: [...DEFINED, 1, ...ENDLESS_RUN] }],
  ["endless indices of the second version", { ...indexed, levels: run(2, 1), body: [1, ...ENDLESS_RUN] }],
  ["endless booleans", { type: "BOOLEAN", encoding: RLE, body: [...DEFINED, ...sized(...ENDLESS_RUN)] }],
])("damage is refused: %s", async (_, shape) => {
  await expect(read(shape)).rejects.toThrow(/a\.parquet is damaged/);
});
