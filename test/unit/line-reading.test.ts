import { appendFileSync, chmodSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { afterEach, describe, expect, test, vi } from "vitest";
import * as z from "zod";
import { LogReader } from "../../src/core/training/log/reader";
import {
  cacheFile,
  readCached,
  readCachedBytes,
  writeCached,
  writeCachedBytes,
} from "../../src/lib/io/cache";
import { plainChunks } from "../../src/lib/io/plain-text";
import { list, tempFolder, write } from "../support/files";
import { JSON_LINES } from "../../src/core/containers/json-lines";
import type { RecordFormat } from "../../src/core/rollouts/record-format";
import { indexOf } from "../support/runs";

afterEach(() => void vi.unstubAllEnvs());

const rowText = (id: number) => JSON.stringify({ id, reward: 0, text: `é ${id * 7919} `.repeat(40) });
const rows = (count: number) => Array.from({ length: count }, (_, id) => `${rowText(id)}\n`).join("");
const FORMAT: RecordFormat<{ reward: number }> = {
  version: 1,
  container: JSON_LINES,
  schema: z.object({ reward: z.number() }),
  fix: "",
  rowsOf:
    () =>
    ({ reward }, _, add) =>
      add({ score: reward }),
  textsOf: () => ({ turns: [] }),
};

function editInPlace(file: string, before: string, after: string) {
  writeFileSync(file, readFileSync(file, "utf8").replace(before, after), { flag: "r+" });
}

describe("an edit of the same length in the middle, and then an append", () => {
  test("changes the index of a run, and the edited line is refused to the old index", async () => {
    const file = write(join(tempFolder(), "results.jsonl"), rows(4000));
    const before = await indexOf(file, FORMAT);
    editInPlace(file, '"id":2000,"reward":0', '"id":2000,"reward":1');
    appendFileSync(file, rows(1));
    const after = await indexOf(file, FORMAT);
    expect([after.table.size, after.table.number("score", 2000)]).toEqual([4001, 1]);
    expect(await before.textAt(1999)).toBe(rowText(1999));
    await expect(before.textAt(2000)).rejects.toThrow(/has changed/);
  });

  test("changes a training log, which an append alone only extends", async () => {
    const line = (step: number) => `{"step": ${step}, "loss": 1}\n`;
    const file = write(
      join(tempFolder(), "log.jsonl"),
      Array.from({ length: 2000 }, (_, at) => line(at)).join(""),
    );
    const reader = new LogReader(file);
    const first = await reader.update();
    for (const piece of [line(2000).slice(0, 9), line(2000).slice(9)]) {
      appendFileSync(file, piece);
      expect(await reader.update()).toBe(first);
    }
    editInPlace(file, '"step": 1000, "loss": 1', '"step": 1000, "loss": 9');
    appendFileSync(file, line(2001));
    const { values } = (await reader.update()).columns.get("loss")!;
    expect([values.length, values.view()[1000]]).toEqual([2002, 9]);
  });
});

describe("the lines of a gzipped run", () => {
  const COUNT = 20_000;
  const packed = gzipSync(rows(COUNT), { level: 1 });
  const packedFile = (bytes = packed) => write(join(tempFolder(), "results.jsonl.gz"), bytes);

  // Unpacking from the start for each line would take minutes.
  test.each(["usable", "missing"])("are read in any order, with a %s temporary folder", async (state) => {
    const temporary = tempFolder();
    vi.stubEnv("TMPDIR", state === "usable" ? temporary : join(temporary, "missing"));
    const index = await indexOf(packedFile(), FORMAT);
    const order = Array.from({ length: index.table.size }, (_, at) => (at * 7919) % COUNT);
    const texts = await Promise.all(order.map((at) => index.textAt(at)));
    expect(texts.filter((text, at) => text !== rowText(order[at]))).toEqual([]);
    expect([texts.length, list(temporary)]).toEqual([COUNT, []]);
  });

  test("are read up to where the file is cut", async () => {
    const { index, table, textAt } = await indexOf(
      packedFile(packed.subarray(0, packed.length >> 1)),
      FORMAT,
    );
    expect([index.isWhole(), table.size > COUNT / 3]).toEqual([false, true]);
    expect(await textAt(table.size - 1)).toBe(rowText(table.size - 1));
  });

  test("a slow reader gets as much of a cut file as a fast one", async () => {
    const file = packedFile(packed.subarray(0, 3000));
    const lengthRead = async (pauseMs: number) => {
      let length = 0;
      const reading = async () => {
        for await (const chunk of plainChunks(file, { chunkBytes: 4096 })) {
          length += chunk.length;
          if (pauseMs > 0) await sleep(pauseMs);
        }
      };
      await expect(reading()).rejects.toThrow(/truncated gzip/);
      return length;
    };
    expect(await lengthRead(20)).toBe(await lengthRead(0));
  });

  test.each(["gzipped", "plain"])("reading a %s file line by line lets a cancel through", async (kind) => {
    const controller = new AbortController();
    const index = await indexOf(
      packedFile(kind === "plain" ? Buffer.from(rows(10)) : packed),
      FORMAT,
      controller.signal,
    );
    await index.textAt(0);
    setImmediate(() => controller.abort());
    const reading = async () => {
      for (let count = 0; count < 1e6; count++) await index.textAt(0);
    };
    await expect(reading()).rejects.toMatchObject({ name: "AbortError" });
  });
});

describe.skipIf(process.platform === "win32")("the cache is private", () => {
  const modeOf = (path: string) => (statSync(path).mode & 0o777).toString(8);

  function oldCache() {
    const folder = tempFolder();
    vi.stubEnv("ROLLSCOPE_CACHE_DIR", folder);
    chmodSync(folder, 0o755);
    const entry = write(cacheFile("index", [1]), "1");
    chmodSync(entry, 0o644);
    write(cacheFile("plain", [1]), "a whole run");
    return { folder, entry };
  }

  test("when it is new", async () => {
    const folder = join(tempFolder(), "cache");
    vi.stubEnv("ROLLSCOPE_CACHE_DIR", folder);
    await writeCached(cacheFile("index", [1]), "1");
    expect([folder, cacheFile("index", [1])].map(modeOf)).toEqual(["700", "600"]);
  });

  test("when an earlier release made it, whose copies of runs are removed", async () => {
    const { folder, entry } = oldCache();
    expect(await readCached(entry, z.number())).toBe(1);
    expect([folder, entry].map(modeOf)).toEqual(["700", "600"]);
    expect(list(folder).map((name) => join(folder, name))).toEqual([entry]);
  });

  test("when an entry is a dangling symlink, which is replaced and not written through", async () => {
    oldCache();
    const elsewhere = tempFolder();
    const entry = cacheFile("index", [4]);
    symlinkSync(join(elsewhere, "target"), entry);
    await writeCachedBytes(entry, [Buffer.from("rows")]);
    expect([String(await readCachedBytes(entry)), modeOf(entry), list(elsewhere)]).toEqual([
      "rows",
      "600",
      [],
    ]);
  });

  test("but a folder that has other uses keeps its mode, as do the other files", async () => {
    const { folder, entry } = oldCache();
    const notes = write(join(folder, "plain-notes.txt"), "");
    chmodSync(notes, 0o644);
    symlinkSync(notes, cacheFile("index", [3]));
    await writeCached(cacheFile("index", [2]), "2");
    expect([folder, notes, entry, cacheFile("index", [2])].map(modeOf)).toEqual(["755", "644", "600", "600"]);
  });
});
