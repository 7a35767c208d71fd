import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect } from "vitest";
import { ROOT } from "../../scripts/lib/project";
import { SafetensorsFile } from "../../src/lib/formats/safetensors";
import { TorchFile } from "../../src/lib/formats/torch";
import { sha256Of } from "../../src/lib/io/digest";
import { withFile } from "../../src/lib/io/range-file";
import { startCli } from "./cli";
import { editJson, list, readJson, tempFolder } from "./files";

export const REPLAY_FIXTURES = join(ROOT, "test", "fixtures", "replay");

/** JSON-only cases with the original script's answers. Numbers that are not finite are strings in the file. */
export const CASES = JSON.parse(readFileSync(join(REPLAY_FIXTURES, "cases.json"), "utf8"), (_key, value) =>
  ["NaN", "Infinity", "-Infinity"].includes(value) ? Number(value) : value,
);

/** As Python writes it, with bare NaN and Infinity. */
export function pythonJson(value: unknown) {
  const marked = JSON.stringify(
    value,
    (_key, item) => (typeof item === "number" && !Number.isFinite(item) ? `@${item}@` : item),
    2,
  );
  return marked.replace(/"@(.*?)@"/g, "$1");
}

let pristine: string | undefined;

/** The experiment that passes both gates, with the original's results in `expected/`. Not to be changed. */
export function pristineExperiment() {
  if (pristine === undefined) {
    const parent = tempFolder();
    execFileSync("tar", ["-xzf", join(REPLAY_FIXTURES, "experiment.tar.gz"), "-C", parent]);
    pristine = join(parent, "experiment");
  }
  return pristine;
}

export function expected(name: string) {
  return readJson(join(pristineExperiment(), "expected", `${name}.json`));
}

export function copyExperiment() {
  const folder = join(tempFolder(), "experiment");
  cpSync(pristineExperiment(), folder, { recursive: true });
  return folder;
}

/** KL may differ by 2e-6. Everything else is exact, down to the order of the keys. */
export function expectSameResult(actual: any, wanted: any, path = "") {
  if (typeof wanted === "object" && wanted !== null) {
    expect(Object.keys(actual), path).toEqual(Object.keys(wanted));
    for (const key of Object.keys(wanted)) expectSameResult(actual[key], wanted[key], `${path}/${key}`);
  } else if (/kl_(candidate|baseline)/.test(path))
    expect(Math.abs(actual - wanted), path).toBeLessThanOrEqual(2e-6);
  else expect(actual, path).toBe(wanted);
}

export function scoreFlags(split: string, changes: Record<string, string | true | null> = {}) {
  const flags = {
    ...{
      manifest: "data/MANIFEST.json",
      split,
      candidate: `dumps/step-000000200/${split}`,
      baseline: `dumps/native/${split}`,
    },
    ...{ k2: `k2/${split}.k2_drafts.jsonl`, adapter: "adapters/step-000000200.pt", native: "native" },
    ...{ selection: "expected/selection.json", out: "out/result.json", ...changes },
  };
  return Object.entries<string | true | null>(flags).flatMap(([flag, value]) =>
    value === null ? [] : value === true ? [`--${flag}`] : [`--${flag}`, value],
  );
}

/** A fresh copy of the experiment for each test, and ways to spoil it. */
export function useExperiment() {
  const experiment = {
    folder: "",
    path: (...parts: string[]) => join(experiment.folder, ...parts),
    run: (...args: string[]) => startCli(args, { cwd: experiment.folder }).done,
    score: (...args: Parameters<typeof scoreFlags>) =>
      experiment.run("replay", "score", ...scoreFlags(...args)),
    result: (name = "result") => readJson(experiment.path("out", `${name}.json`)),
    ledgers: () => list(experiment.path("data")).filter((name) => name.startsWith("D2-")),
    firstDump: (folder: string) =>
      experiment.path("dumps", folder, list(experiment.path("dumps", folder))[0]),

    /** Changes a split's first shard or its sidecar, and makes the hashes fit again. */
    editShard(
      split: string,
      edits: {
        sidecar?: (json: any) => unknown;
        shard?: (bytes: Buffer, startOf: (tensor: string) => number) => unknown;
      },
    ) {
      const [shard, sidecar] = ["safetensors", "json"].map((suffix) =>
        experiment.path("data", split, `${split}-00000.${suffix}`),
      );
      const bytes = readFileSync(shard);
      edits.shard?.(bytes, (name) => withFile(shard, (file) => new SafetensorsFile(file).tensor(name).start));
      writeFileSync(shard, bytes);
      editJson(sidecar, (json) => [(json.sha256 = sha256Of(bytes)), edits.sidecar?.(json)]);
      editJson(experiment.path("data", "MANIFEST.json"), (json) =>
        Object.assign(json.splits[split].files[0], {
          sha256: sha256Of(bytes),
          sidecar_sha256: sha256Of(readFileSync(sidecar)),
        }),
      );
    },

    /** Sets the first logit of every float32 dump in a folder. */
    setLogits(folder: string, value: number) {
      for (const path of list(experiment.path("dumps", folder)).map((name) =>
        experiment.path("dumps", folder, name),
      )) {
        const { dtype, start } = withFile(path, (file) => new TorchFile(file).tensor("base_logits"));
        const bytes = readFileSync(path);
        if (dtype === "float32") bytes.writeFloatLE(value, start);
        writeFileSync(path, bytes);
      }
    },

    expectNothingWritten() {
      expect([existsSync(experiment.path("out", "result.json")), experiment.ledgers()]).toEqual([false, []]);
      expect(list(experiment.path("out")).filter((name) => name.endsWith(".tmp"))).toEqual([]);
    },
  };
  beforeEach(() => void (experiment.folder = copyExperiment()));
  afterEach(() => rmSync(experiment.folder, { recursive: true }));
  return experiment;
}

export function replaceBytes(file: string, from: string, to: string) {
  const text = readFileSync(file, "latin1");
  expect(text).toContain(from);
  writeFileSync(
    file,
    text.replace(from, () => to),
    "latin1",
  );
}
