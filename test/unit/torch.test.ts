import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { UserError } from "../../src/lib/errors";
import { Call, Global, readPickle } from "../../src/lib/formats/pickle";
import { extent, readValues, type TensorView } from "../../src/lib/formats/tensor";
import { TorchFile, TorchTensor } from "../../src/lib/formats/torch";
import { withFile } from "../../src/lib/io/range-file";
import { tempFolder, write } from "../support/files";
import { REPLAY_FIXTURES } from "../support/replay";

const scratch = join(tempFolder(), "file.pt");

function decode(path: string) {
  return withFile(path, (file) => {
    const saved = new TorchFile(file);
    const plain = (value: unknown, keys: string[]): unknown => {
      if (value instanceof Map)
        return Object.fromEntries([...value].map(([key, item]) => [key, plain(item, [...keys, key])]));
      if (!(value instanceof TorchTensor)) return value;
      const view = saved.tensor(...keys);
      // A damaged shape with a stride of 0 can be of any size. Scoring checks each shape before it reads.
      const values = view.shape.some((size) => size > 99) ? [] : [...readValues(file, view)];
      return {
        dtype: view.dtype,
        shape: view.shape,
        stride: view.strides,
        values: view.dtype === "bool" ? values.map(Boolean) : values,
      };
    };
    return plain(saved.get(), []);
  });
}

test.each(["layouts.pt", "layouts-zip64.pt"])("%s decodes as torch decodes it", (name) => {
  const wanted = JSON.parse(
    readFileSync(join(REPLAY_FIXTURES, "layouts.expected.json"), "utf8"),
    (key, value) =>
      key === "offset" && typeof value === "number"
        ? undefined
        : ["NaN", "Infinity", "-Infinity"].includes(value)
          ? Number(value)
          : value,
  );
  expect(decode(join(REPLAY_FIXTURES, name))).toEqual(wanted);
});

test("a file that is damaged anywhere is read or refused by name, and never crashes", () => {
  const whole = readFileSync(join(REPLAY_FIXTURES, "layouts-zip64.pt"));
  const place = fc.nat(whole.length - 1);
  const damage = fc.oneof(
    place.map((length) => whole.subarray(0, length)),
    fc.tuple(place, fc.nat(255)).map(([at, byte]) => Buffer.from(whole).fill(byte, at, at + 1)),
  );
  let refusals = 0;
  fc.assert(
    fc.property(damage, (bytes) => {
      try {
        decode(write(scratch, bytes));
      } catch (error) {
        refusals++;
        expect([error instanceof UserError, String(error)]).toEqual([true, expect.stringContaining(scratch)]);
      }
    }),
    { numRuns: 600 },
  );
  expect(refusals).toBeGreaterThan(100);
});

test.each([
  ["version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"],
  ["\x80\x02\x8a\x0a....", "before 1.6"],
  ["", "is empty"],
])("%j is explained", (start, words) => {
  expect(() => decode(write(scratch, Buffer.from(start, "latin1")))).toThrow(words);
});

test("a call in a pickle stays a description of one, in protocol 2 and in protocol 4", () => {
  const meanings = { ofCall: (call: Call) => call, ofPersistentId: (id: unknown) => id };
  for (const pickle of [
    "\x80\x02cos\nsystem\nX\x04\0\0\0true\x85R.",
    "\x80\x04\x95\0\0\0\0\0\0\0\0\x8c\x02os\x94\x8c\x06system\x93\x8c\x04true\x85R.",
  ])
    expect(readPickle(Buffer.from(pickle, "latin1"), meanings)).toStrictEqual(
      new Call(new Global("os.system"), ["true"]),
    );
});

test("any strides give the elements that they name, however far apart", () => {
  const path = write(
    scratch,
    Buffer.from(Float32Array.from({ length: 300_000 }, (_, index) => index).buffer),
  );
  const axis = fc.tuple(fc.integer({ min: 1, max: 9 }), fc.oneof(fc.nat(4), fc.nat(15_000)));
  fc.assert(
    fc.property(axis, axis, fc.nat(50), ([rows, down], [columns, across], offset) => {
      const view: TensorView = {
        dtype: "float32",
        shape: [rows, columns],
        strides: [down, across],
        start: offset * 4,
      };
      const wanted = Array.from(
        { length: rows * columns },
        (_, at) => offset + Math.floor(at / columns) * down + (at % columns) * across,
      );
      expect([[...withFile(path, (file) => readValues(file, view))], extent(view)]).toEqual([
        wanted,
        wanted.at(-1)! - offset + 1,
      ]);
    }),
  );
});
