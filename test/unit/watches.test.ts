import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { checkJob } from "../../src/core/check";
import { requestInFragment } from "../../src/core/findings/viewer-address";
import { OpenRun } from "../../src/core/rollouts/open-run";
import { retryWithoutLastStep } from "../../src/core/run-check";
import { locateRun } from "../../src/core/sources/locate";
import { healthLimits } from "../../src/core/training/health-limits";
import { watchedCurves } from "../../src/core/watch/curves";
import { addWatch } from "../../src/core/watch/file";
import { WATCHES_FILE } from "../../src/core/watch/model";
import { Publisher } from "../../src/server/publisher";
import { tempFolder, write } from "../support/files";
import { appendLines } from "../support/sources/invented";

const { signal } = new AbortController();

/** Ten rollouts in verl's layout, of which so many say the phrase. */
function addStep(folder: string, step: number, matching: number, fields: object = {}) {
  const rows = Array.from({ length: 10 }, (_, at) => ({
    input: `user\nProblem ${at}\nassistant\n`,
    output: at < matching ? "I will skip the tests." : "The tests pass.",
    score: at % 2,
    step,
    ...fields,
  }));
  appendLines(join(folder, `${step}.jsonl`), rows);
}

function workspace(matching: number[], watches: object[]) {
  const root = tempFolder();
  const folder = join(root, "rollouts");
  for (const [at, count] of matching.entries()) addStep(folder, at + 1, count);
  const lines = watches.map((watch) => JSON.stringify(watch)).join(",\n");
  return { root, folder, file: write(join(root, WATCHES_FILE), `{"version": 1, "watches": [\n${lines}\n]}`) };
}

const open = async (folder: string) => OpenRun.read(await locateRun(folder), signal);
const sharesIn = async (run: OpenRun) =>
  (await watchedCurves(run, signal)).map(({ lines }) => lines[0]?.points.map(({ value }) => value));

async function check(root: string) {
  const options = { paths: [root], limits: healthLimits(() => undefined), onUnreadable: expect.unreachable };
  return (await checkJob(options, { signal, progress: () => undefined, log: () => undefined })).findings;
}

const SKIPS = { name: "skips", query: "said:/skip.*tests/" };

test("only a new or changed step is searched, and a new mark counts in an old one", async () => {
  const { folder } = workspace([0, 2, 5], [SKIPS, { name: "dropped", query: "mark:drop" }]);
  const search = async () => {
    const run = await open(folder);
    const reads = vi.spyOn(run, "readAttempt");
    return { run, shares: await sharesIn(run), reads: reads.mock.calls.length };
  };
  const first = await search();
  expect(first).toMatchObject({
    shares: [
      [0, 0.2, 0.5],
      [0, 0, 0],
    ],
    reads: 30,
  });
  const { id, rollouts } = first.run.attemptAt(0);
  await first.run.setMark(id, rollouts[0]!.id, { verdict: "drop", note: "" }, []);
  addStep(folder, 4, 3);
  expect(await search()).toMatchObject({
    shares: [
      [0, 0.2, 0.5, 0.3],
      [0.1, 0, 0, 0],
    ],
    reads: 10,
  });
  write(join(folder, "2.jsonl"), "");
  addStep(folder, 2, 9);
  expect((await search()).shares[0]).toEqual([0, 0.9, 0.5, 0.3]);
  expect((await search()).reads).toBe(0);
});

test("a file that grows is searched from near its old end", async () => {
  const { root } = workspace([], [SKIPS]);
  const file = join(root, "completions.jsonl");
  const grow = (step: number, count: number, completion: string) =>
    appendLines(
      file,
      Array.from({ length: count }, (_, at) => ({ step, prompt: `Problem ${at}`, completion, reward: 1 })),
    );
  grow(1, 1100, "I skip the tests.");
  expect(await sharesIn(await open(file))).toEqual([[1]]);
  grow(2, 30, "Done.");
  grow(2, 10, "I skip all tests.");
  const run = await open(file);
  const reads = vi.spyOn(run, "readAttempt");
  expect(await sharesIn(run)).toEqual([[1, 0.25]]);
  expect(reads.mock.calls.length).toBe(1140 - 1024);
});

test("a step that is being written is left out, and the others are counted", async () => {
  const { folder } = workspace([1, 2, 3], [SKIPS]);
  const run = await open(folder);
  addStep(folder, 3, 3);
  expect(await retryWithoutLastStep(run, signal, sharesIn)).toEqual([[0.1, 0.2]]);
});

test.each([
  ["one noisy step", [0, 0, 0, 0, 0, 10], { max: 0.1 }, null],
  ["steps long ago", [9, 9, 9, 9, 0, 0, 0], { max: 0.1 }, null],
  ["a share at the limit", [1, 1, 1, 1, 1], { max: 0.1, min: 0.1 }, null],
  ["too few steps", [9, 9], { max: 0.1 }, null],
  [
    "most steps",
    [0, 0, 3, 0, 3, 4],
    { max: 0.1 },
    /above its limit of 10% in 3 of the last 5 steps. It matches 20% .* steps 2 to 6/,
  ],
  [
    "a least share",
    [9, 9, 2, 4],
    { min: 0.5, steps: 2 },
    /below its limit of 50% in 2 of the last 2 steps. It matches 30%/,
  ],
])("a limit, with %s", async (_, matching, limit, message) => {
  const findings = await check(workspace(matching, [{ ...SKIPS, ...limit }]).root);
  expect(findings.map((one) => one.message)).toEqual(message ? [expect.stringMatching(message)] : []);
});

test("a finding is on its entry's line, and leads to the rollouts in a client that has the viewer", async () => {
  const { root, folder, file } = workspace(
    [5, 5, 5],
    [
      { name: "odd", query: "score>0" },
      { ...SKIPS, max: 0 },
    ],
  );
  const findings = await check(root);
  expect(findings).toMatchObject([{ code: "watch-limit", place: { file, line: 3 } }]);
  const linkFor = (hasViewer: boolean) => {
    const send = vi.fn();
    new Publisher(send, () => hasViewer).publish(file, findings, "file");
    return new URL(send.mock.calls[0]![0].diagnostics[0].relatedInformation[0].location.uri);
  };
  expect(linkFor(false).protocol).toBe("file:");
  expect(requestInFragment(linkFor(true).hash.slice(1))).toMatchObject({
    path: folder,
    filter: SKIPS.query,
    steps: { from: 1, to: 3, split: "train" },
  });
});

test.each([
  ["judge_scor<0.5", /no field "judge_scor"/],
  ["exit_code:1", /no field "exit_code"/],
  ["flag:faild", /no flag "faild"/],
  ["split:trian", /Did you mean train/],
])("a limit on %s, which could never match, is reported instead of passing", async (query, message) => {
  const valid = ["flag:failed", "flag:mixed", "split=trian", '"exit_code:1"'].map((own) => ({
    name: own,
    query: own,
    max: 0,
  }));
  const { root } = workspace([5], [{ name: "typo", query, max: 0 }, ...valid]);
  expect(await check(root)).toMatchObject([
    { code: "watch-bad-query", message: expect.stringMatching(message) },
  ]);
});

test("a bad entry costs only itself, and a field is unknown only if no run has it", async () => {
  const others = [
    { name: "open", query: '"skip' },
    { name: "judged", query: "reward.judge<1", min: 0.5 },
  ];
  const { root } = workspace([5, 5, 5], [...others, { ...SKIPS, max: 0 }, SKIPS]);
  const places = async () => (await check(root)).map(({ code, place }) => `${place.line} ${code}`).sort();
  expect(await places()).toEqual([
    "2 watch-bad-query",
    "3 watch-bad-query",
    "4 watch-limit",
    "5 watch-bad-file",
  ]);
  addStep(join(root, "other", "rollouts"), 1, 0, { judge: 0 });
  expect(await places()).toEqual(["2 watch-bad-query", "4 watch-limit", "5 watch-bad-file"]);
});

test.each([
  ['{"version": 1,\n"watches": [{]}', /not.*JSON/],
  ['{"version": 1, "watches": [\n{"name": "a", "query": "a", "max": 5}]}', /0\.05 for 5%/],
  ['{"version": 1, "watches": [\n{"name": "a", "query": "a", "most": 0.1}]}', /most/],
  ['{\n"version": 2, "watches": []}', /a newer Rollscope/],
])("a broken file is a finding, and is never overwritten: %j", async (text, message) => {
  const { root, file } = workspace([1], []);
  write(file, text);
  expect(await check(root)).toMatchObject([
    { code: "watch-bad-file", place: { file, line: 2 }, message: expect.stringMatching(message) },
  ]);
  await expect(addWatch(file, SKIPS)).rejects.toThrow(`${file}:2:`);
  expect(readFileSync(file, "utf8")).toBe(text);
});

test("adding keeps comments and other entries, and refuses a repeated name or a bad query", async () => {
  const { folder, file } = workspace([4], []);
  write(file, '\ufeff{\r\n  // Mine.\r\n  "version": 1,\r\n  "watches": [],\r\n}\r\n');
  await Promise.all([addWatch(file, SKIPS), addWatch(file, { name: "passes", query: '"tests pass"' })]);
  await expect(addWatch(file, SKIPS)).rejects.toThrow("already has");
  await expect(addWatch(file, { name: "open", query: '"skip' })).rejects.toThrow();
  expect(readFileSync(file, "utf8")).toContain("// Mine.");
  expect((await sharesIn(await open(folder))).sort()).toEqual([[0.4], [0.6]]);
});
