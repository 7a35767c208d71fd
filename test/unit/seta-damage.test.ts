import { join } from "node:path";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { withParquet } from "../../src/lib/formats/parquet/reader";
import { ENCODING, onePageParquet, type PageShape } from "../support/binary";
import { tempFolder, write } from "../support/files";

const { rle: RLE, dictionary: RLE_DICTIONARY } = ENCODING;
const sized = (...bytes: number[]) => [bytes.length, 0, 0, 0, ...bytes];
const run = (count: number, value: number) => [count << 1, value];
const ENDLESS_RUN = [0xfe, 0xff, 0xff, 0xff, 0x07, 0];
const DEFINED = sized(...run(2, 1));
const WORDS = [...sized(97), ...sized(98)];

type Shape = Partial<PageShape>;

function read(shape: Shape) {
  const file = onePageParquet({ body: [...DEFINED, ...WORDS], ...shape });
  return withParquet(write(join(tempFolder(), "a.parquet"), file), (parquet) =>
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
