import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import * as fs from "node:fs/promises";
import { basename, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { exportJob, type ExportOptions } from "../../src/core/export/export-job";
import { assertUnspent, SpentError, spendOn, tidyLedgers } from "../../src/core/replay/score/ledger";
import { describeError } from "../../src/lib/errors";
import { removeFile } from "../../src/lib/io/files-in-use";
import { LOCK_NAME, withFolderLock } from "../../src/lib/io/folder-lock";
import { createSafely, ExistsError, cleanUpAndAssertAbsent, writeSafely } from "../../src/lib/io/safe-write";
import { temporaryFor } from "../../src/lib/io/temporary";
import { episode, signal } from "../support/analysis";
import { writeEpisodes } from "../support/episodes";
import { expireLocks, list, tempFolder, write } from "../support/files";
import { jobContext } from "../support/seta";

vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof fs>();
  return { ...real, link: vi.fn(real.link), rename: vi.fn(real.rename), rm: vi.fn(real.rm) };
});

const DEAD = spawnSync(process.execPath, ["--version"]).pid;
const fault = (code: string) => Object.assign(new Error(code), { code, syscall: "write" });
const text = (file: string) => readFileSync(file, "utf8");

describe("what a crash leaves", () => {
  test("goes with the next write, unless its writer may still be at work", async () => {
    const file = join(tempFolder(), "rows.jsonl");
    const named = (owner: string) => write(temporaryFor(file).replace(/-[0-9a-f]{8}-\d+-/, owner), "");
    const kept = [
      write(temporaryFor(file), ""),
      named(`-00000000-${DEAD}-`),
      write(`${file}.0123abcd.tmp`, ""),
    ];
    write(temporaryFor(file).replace(`-${process.pid}-`, `-${DEAD}-`), "");
    utimesSync(named("-00000000-1-"), 0, 0);
    await writeSafely(file, "new");
    expect(list(join(file, ".."))).toEqual([file, ...kept].map((path) => basename(path)).sort());
  });

  test("includes the empty file that reserved the name, on a file system without hard links", async () => {
    const file = join(tempFolder(), "rows.jsonl");
    const abandon = () => write(temporaryFor(file).replace(`-${process.pid}-`, `-${DEAD}-`), "whole");
    abandon();
    write(file, "");
    await createSafely(file, "whole");
    expect(text(file)).toBe("whole");
    abandon();
    utimesSync(write(file, ""), 0, 0);
    await expect(createSafely(file, "whole")).rejects.toThrow(ExistsError);
  });

  test("goes even where the output is there already", async () => {
    const folder = tempFolder();
    mkdirSync(join(folder, LOCK_NAME));
    expireLocks(folder);
    await expect(cleanUpAndAssertAbsent(write(join(folder, "done"), ""))).rejects.toThrow(ExistsError);
    expect(list(folder)).toEqual(["done"]);
  });

  test("does not include a lock that is in use", async () => {
    const folder = tempFolder();
    await withFolderLock(folder, { signal }, async () => {
      await cleanUpAndAssertAbsent(join(folder, "new"));
      expect(list(folder)).toEqual([LOCK_NAME]);
    });
    expect(list(folder)).toEqual([]);
  });
});

describe("a file that a virus scanner has open", () => {
  function runOn(platform: NodeJS.Platform) {
    const real = process.platform;
    Object.defineProperty(process, "platform", { value: platform });
    onTestFinished(() => void Object.defineProperty(process, "platform", { value: real }));
  }

  test("is replaced and removed on Windows once the scanner lets go", async () => {
    const file = write(join(tempFolder(), "a"), "old");
    runOn("win32");
    for (const code of ["EPERM", "EBUSY", "EACCES"]) vi.mocked(fs.rename).mockRejectedValueOnce(fault(code));
    await writeSafely(file, "new");
    expect(text(file)).toBe("new");
    vi.mocked(fs.rm).mockRejectedValueOnce(fault("EBUSY"));
    await removeFile(file);
    expect(existsSync(file)).toBe(false);
  });

  test.each([
    ["linux", "EPERM"],
    ["win32", "ENOSPC"],
  ] as const)("is no reason to retry on %s after %s", async (platform, code) => {
    const file = write(join(tempFolder(), "a"), "old");
    runOn(platform);
    vi.mocked(fs.rename).mockRejectedValueOnce(fault(code));
    await expect(writeSafely(file, "new")).rejects.toMatchObject({ code });
    expect(text(file)).toBe("old");
  });
});

describe("a write", () => {
  test.each([writeSafely, createSafely])("that fails names the file and the mend (%#)", async (save) => {
    const folder = tempFolder();
    const failure = await save(join(folder, "a"), () => Promise.reject(fault("ENOSPC"))).catch(describeError);
    expect([failure, list(folder)]).toEqual([
      `${join(folder, "a")} cannot be written: the disk is full. Free some space and run again.`,
      [],
    ]);
  });

  test("is not blamed for an input that is missing", async () => {
    const input = join(tempFolder(), "input");
    const output = join(tempFolder(), "output");
    await expect(createSafely(output, () => fs.access(input))).rejects.toThrow(`${input} does not exist`);
  });

  test("takes the longest name that a disk does", async () => {
    const file = join(tempFolder(), "出".repeat(85));
    await writeSafely(file, "long");
    expect(text(file)).toBe("long");
  });

  test("without hard links leaves no empty file when it fails", async () => {
    const file = join(tempFolder(), "a");
    vi.mocked(fs.link).mockRejectedValueOnce(fault("EPERM")).mockRejectedValueOnce(fault("EPERM"));
    vi.mocked(fs.rename).mockRejectedValueOnce(fault("ENOSPC"));
    await expect(createSafely(file, "whole")).rejects.toThrow("the disk is full");
    await createSafely(file, "whole");
    expect(text(file)).toBe("whole");
  });

  test("under a link to a folder that is gone says so", async () => {
    const link = join(tempFolder(), "scratch");
    symlinkSync(join(tempFolder(), "unmounted"), link, "junction");
    await expect(writeSafely(join(link, "deep", "a"), "")).rejects.toThrow(
      /scratch is a symlink to .*unmounted/,
    );
  });
});

describe("an export", () => {
  const run = writeEpisodes(Array.from({ length: 8 }, (_, id) => episode(id)));
  const exported = (out: string, options: Partial<ExportOptions> = {}) =>
    exportJob({ as: "sft", paths: [run], out, ...options }, jobContext());

  test("does not replace a run's file that it reaches through a link", async () => {
    const link = join(tempFolder(), "link");
    symlinkSync(run, link, "junction");
    await expect(exported(join(link, "traces.jsonl"), { force: true })).rejects.toThrow(
      "one of the input files",
    );
  });

  test.each([false, true])("that runs twice at once leaves the pair of one (force: %s)", async (force) => {
    const folder = tempFolder();
    const ends = await Promise.allSettled(
      [1, 2].map((seed) => exported(join(folder, "a.jsonl"), { holdout: 0.5, seed, force })),
    );
    expect(ends.filter(({ status }) => status === "fulfilled")).toHaveLength(force ? 2 : 1);
    expect(list(folder)).toEqual(["a.holdout.jsonl", "a.jsonl"]);
    const rows = list(folder).flatMap((name) => text(join(folder, name)).trim().split("\n"));
    expect([rows.length, new Set(rows).size]).toEqual([8, 8]);
  });

  test("finishes beside its own held-out file, and replaces no other", async () => {
    const out = join(tempFolder(), "a.jsonl");
    await exported(out, { holdout: 0.5 });
    rmSync(out);
    await expect(exported(out, { holdout: 0.5, seed: 1 })).rejects.toThrow(
      /holdout\.jsonl already exists.*--force/,
    );
    expect(existsSync(out)).toBe(false);
    await exported(out, { holdout: 0.5 });
    expect(existsSync(out)).toBe(true);
  });
});

describe("an attempt that could neither write its result nor be given back", () => {
  async function stranded() {
    const folder = tempFolder();
    const ledger = join(folder, "D2-TEST-ONCE-acap.json");
    const output = join(tempFolder(), "result.json");
    const record = { checkpoint: "a", output, result: "scores", signal };
    const failing = spendOn(ledger, record, () => {
      vi.mocked(fs.rm).mockRejectedValueOnce(fault("EROFS"));
      return Promise.reject(fault("EROFS"));
    });
    await expect(failing).rejects.toThrow("run the same command again");
    return { folder, ledger, output, record, publish: vi.fn(() => createSafely(output, "scores")) };
  }

  test("is finished once, with that very result", async () => {
    const { folder, ledger, output, record, publish } = await stranded();
    await assertUnspent(ledger, output);
    await spendOn(ledger, record, publish);
    expect([text(output), list(folder)]).toEqual(["scores", [basename(ledger)]]);
    await expect(assertUnspent(ledger, output)).rejects.toThrow(SpentError);
  });

  test.each(["checkpoint", "output", "result"])("gives no second one with another %s", async (key) => {
    const { ledger, record, publish } = await stranded();
    await expect(spendOn(ledger, { ...record, [key]: "other" }, publish)).rejects.toThrow(SpentError);
    expect([publish.mock.calls, existsSync(ledger)]).toEqual([[], true]);
  });

  test("is closed once its result is there", async () => {
    const { folder, ledger, output } = await stranded();
    write(output, "scores");
    await tidyLedgers(join(folder, "MANIFEST.json"));
    expect(list(folder)).toEqual([basename(ledger)]);
  });
});
