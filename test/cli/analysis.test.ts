import { appendFileSync, existsSync, readdirSync, statSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { episode, readRows, v0Row, writeV0 } from "../support/analysis";
import { rollscope, startCli } from "../support/cli";
import { toLines, writeEpisodes } from "../support/episodes";
import { EXPECTED, runId, siteRun, tempFolder, write } from "../support/files";
import { IS_WINDOWS } from "../support/platform";

const RUN = siteRun("e5000001");
const scored = (...scores: number[]) => writeEpisodes(scores.map((score, id) => episode(id, { score })));

/** A trainer's dumps of 40 steps, whose score is 0 in steps 21 to 28. */
function writeDip(folder: string) {
  for (let step = 1; step <= 40; step++) {
    const score = Number(step < 21 || step > 28);
    const rows = [0, 1].map((at) => ({ input: `Question ${step} ${at}`, output: "An answer", score, step }));
    write(join(folder, `${step}.jsonl`), toLines(rows));
  }
  return folder;
}

test("explain prints the command that looks into a dip, quoted for a shell", async () => {
  const folder = writeDip(join(tempFolder(), "it's  $a run"));
  for (const given of [folder, `${folder}@5..40`]) {
    const { stdout } = await rollscope("explain", given);
    const quoted = folder.replaceAll("'", "'\\''");
    expect(stdout).toContain(
      `compare steps 21 to 28 with steps 13 to 20.\n  rollscope explain '${quoted}@13..20' '${quoted}@21..28'\n`,
    );
  }
  expect((await rollscope("explain", `${folder}@13..20`, `${folder}@21..28`)).stdout).toContain(
    "from 1.000 to 0.000",
  );
});

test("explain names the flag to use for a run without steps", async () => {
  expect(await rollscope("explain", scored(1, 0))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("has no training steps. Pass two runs, or add --filter 'score<0.5'"),
  });
});

test("weak-spots with a single slice says so, and names a field that works", async () => {
  const folder = writeDip(tempFolder());
  const { stdout } = await rollscope("weak-spots", folder);
  expect(stdout).toMatch(/all 80 rollouts are in the same slice.*\n.*pass --by step\.\n\n +Tasks +Rollouts /);
  expect((await rollscope("weak-spots", folder, "--by", "step")).stdout).toContain(
    'step "20 to 29" is lower',
  );
});

test("search prints a match a line, and explains a mistake", async () => {
  const folder = scored(1, 0, 1);
  const match = {
    file: join(folder, "traces.jsonl"),
    line: 2,
    text: "reply 1",
    address: `${basename(folder)}/traces.jsonl:2`,
  };
  const phrase = await rollscope("search", '"REPLY 1"', folder, "--json");
  expect([phrase.code, phrase.json()]).toEqual([0, match]);
  expect((await rollscope("search", "reply score<0.5", folder, "--json")).json()).toEqual({
    ...match,
    run: expect.any(String),
    task: expect.any(String),
    task_name: expect.any(String),
    hit_rollout: "agent",
    hit_turn: 1,
    attempt: "episode-1",
    rollouts: [{ id: "agent", side: "agent", score: 0 }],
  });
  expect(await rollscope("search", "absent", folder)).toMatchObject({ code: 0, stdout: "" });
  for (const [query, hint] of [
    ["reward.corect<1", "No rollout here has reward.corect. Did you mean correct?"],
    ["score < 0.5", "Write score<0.5, with no spaces."],
  ])
    expect((await rollscope("search", query, folder)).stderr).toContain(hint);
  expect(await rollscope("search", "scor<1", folder)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean score?"),
  });
});

test("search numbers the lines of files that are large enough for threads", async () => {
  const row = (id: number, content: string, task = "-") =>
    `${JSON.stringify(episode(id, { task, messages: [{ role: "assistant", content }] }))}\n`;
  const hay = "hay ".repeat(250_000);
  const root = tempFolder();
  const expected: object[] = [];
  for (const name of ["a", "b"]) {
    const file = join(root, name, "traces.jsonl");
    write(file, "");
    for (let id = 0; id < 110; id++) {
      // A hit in a prompt is left to the first thread, which alone has the schemas. The long line spans parts.
      const reply = id % 7 === 0 ? "NEEDLE" : "needl";
      const prompt = id % 5 === 0 ? "needle" : "-";
      appendFileSync(file, `${row(id, `${id === 40 ? hay.repeat(20) : hay}${reply}`, prompt)}\n`);
      if (id % 7 === 0 || id % 5 === 0)
        expected.push({
          file,
          line: 2 * id + 1,
          address: `${basename(root)}/${name}/traces.jsonl:${2 * id + 1}`,
          text: expect.stringMatching(/needle/i),
        });
    }
  }
  const { stdout } = await rollscope("search", "needle", root, "--json");
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual(expected);
});

test("weak-spots slices a run, and names the kings that it has", async () => {
  const { code, json } = await rollscope("weak-spots", RUN, "--json");
  const margin = expect.closeTo(EXPECTED[runId("e5000001")].win_margin, 5);
  expect([code, Object.keys(json())]).toEqual([0, ["groups", "history"]]);
  expect(json().groups).toMatchObject([
    {
      measure: "difference",
      overall: { tasks: 5, value: margin, ci95: null, stands_out: null },
      slices: expect.any(Array),
      both_fail: expect.any(Array),
    },
  ]);
  expect((await rollscope("weak-spots", RUN)).stdout).toContain(
    "Nothing could be tested, since there are only 5 tasks",
  );
  const refused = await rollscope("weak-spots", RUN, "--king", "nobody");
  const [, king] = /The kings in these runs are: (.+)\.$/m.exec(refused.stderr)!;
  expect(refused.code).toBe(1);
  expect((await rollscope("weak-spots", RUN, "--king", king, "--json")).json().groups).toMatchObject([
    { overall: { tasks: 5, value: expect.closeTo(EXPECTED[runId("e5000001")].score_king, 5) } },
  ]);
});

test("compare gives the first run minus the second", async () => {
  const runs = [scored(1, 1, 0, 1, 1), scored(0, 0, 1, 1)];
  const { code, json } = await rollscope("compare", ...runs, "--json");
  expect(code).toBe(0);
  expect(json()).toMatchObject({
    paired_tasks: 4,
    unpaired_first: 1,
    unpaired_second: 0,
    difference: 0.25,
    ci95: [expect.any(Number), expect.any(Number)],
    wins: 2,
    ties: 1,
    losses: 1,
    pooled: null,
  });
  expect((await rollscope("compare", ...runs)).stdout).toContain("within noise");
  expect((await rollscope("compare", RUN)).code).toBe(2);
});

test("export previews, writes, and replaces nothing", async () => {
  const out = join(tempFolder(), "rows.jsonl");
  const args = ["export", scored(1, 0, 1), "--as", "sft", "--min-score", "0.5", "--out", out, "--json"];
  const summary = { rows: 2, holdout_rows: 0, tasks: 2, left_out: { "low-score": 1 }, notes: [] };
  expect((await rollscope(...args, "--dry-run")).json()).toMatchObject({ ...summary, files: [] });
  expect(existsSync(out)).toBe(false);
  const { code, json } = await rollscope(...args);
  expect([code, json()]).toEqual([
    0,
    {
      ...summary,
      files: [out],
      bytes: statSync(out).size,
      filter: null,
      characters: { median: 13, p95: 13, longest: 13 },
      rollouts: { exported: 2, unmatched: 0, left_out: { "low-score": 1 } },
      redacted: {},
    },
  ]);
  expect(readRows(out).map(({ completion }) => completion[0].content)).toEqual(["reply 0", "reply 2"]);
  expect((await rollscope(...args)).code).toBe(1);
  expect((await rollscope(...args, "--include", "everything")).code).toBe(2);
});

describe.each<[string, (run: string, whole: string) => string[]]>([
  ["show", (run) => ["show", run]],
  ["weak-spots", (run, whole) => ["weak-spots", join(run, ".."), whole]],
  ["compare", (run, whole) => ["compare", run, whole]],
  ["a search for a phrase", (run) => ["search", "reply", run]],
  ["a search with a field", (run) => ["search", "reply score>0", run]],
  ["export", (run) => ["export", run, "--as", "sft", "--dry-run"]],
])("%s", (name, argsOf) => {
  const lines = toLines(Array.from({ length: 200 }, (_, id) => v0Row(id)));
  async function on(file: string, content: string | Buffer, ageSeconds = 0) {
    const run = join(tempFolder(), "run");
    const time = Date.now() / 1000 - ageSeconds;
    utimesSync(write(join(run, file), content), time, time);
    return rollscope(...argsOf(run, writeV0([v0Row(0)])));
  }

  test("says what it could not read, and fails on a file that is cut short", async () => {
    const packed = gzipSync(lines);
    const [gzip, skipped, torn, growing] = await Promise.all([
      on("results.jsonl.gz", packed.subarray(0, packed.length / 2)),
      on("results.jsonl", `${lines}{"reward": [}\nnot JSON\n${lines}`),
      on("results.jsonl", lines.slice(0, -30), 3600),
      // Its age then stays below the limit however slow this machine is.
      on("results.jsonl", lines.slice(0, -30), -3600),
    ]);
    expect([gzip.code, skipped.code, torn.code, growing.code]).toEqual([1, 0, 1, 0]);
    expect(gzip.stdout).not.toBe("");
    expect(gzip.stderr).toMatch(/error: .*results\.jsonl\.gz is a damaged or truncated gzip/);
    expect(skipped.stderr).toMatch(name === "show" ? /:201:1: warning/ : /skipped 2 lines .* line 201/);
    expect(torn.stderr).toContain("is truncated in its last line");
    expect(growing.stderr).toContain(
      name === "show" ? "This line is truncated" : "skipped the last line, which is incomplete",
    );
  });
});

test("a search for a phrase in a large file reports torn lines without reading them all", async () => {
  const long = JSON.stringify(v0Row(0, { completion: "hay ".repeat(2_000_000) }));
  const folder = writeV0([long, long.slice(0, 99), v0Row(1)]);
  expect((await rollscope("search", "reply", folder)).stderr).toMatch(/skipped 1 line .* line 2[^]*1 match/);
});

test("what a run does not record is said, and not counted as 0", async () => {
  const folder = writeV0([v0Row(0), v0Row(1)]);
  for (const [query, message] of [
    ["tokens<=1000", "No run here records tokens.\n"],
    ["flag:truncated", "No run here records stop reasons, so truncation is unknown.\n"],
    ["error:Timeout", expect.stringContaining("0 matches")],
  ])
    expect((await rollscope("search", query, folder)).stderr).toEqual(message);
  expect((await rollscope("search", "turns>0 stop:error", folder, scored(1))).stderr).toContain(
    "1 of these 2 runs does not record stop reasons",
  );
  expect((await rollscope("show", folder, "--json")).json().summary.truncated_episodes).toBeNull();
  expect((await rollscope("show", scored(1), "--json")).json().summary.truncated_episodes).toBe(0);
});

test("an export of one huge task stops at SIGTERM, and writes nothing", async ({ skip }) => {
  skip(IS_WINDOWS, "Windows has no POSIX signals.");
  const folder = writeV0(
    Array.from({ length: 40_000 }, (_, at) => v0Row(0, { completion: `r${at}`, reward: at % 2 })),
  );
  const out = join(tempFolder(), "out", "pairs.jsonl");
  const { child, done } = startCli(["export", folder, "--as", "dpo", "--out", out]);
  // The folder is made once the run is indexed.
  await expect.poll(() => existsSync(join(out, "..")), { interval: 5 }).toBe(true);
  child.kill("SIGTERM");
  expect([(await done).code, existsSync(out)]).toEqual([1, false]);
});

test("a report reuses the index that show has cached", async () => {
  const folder = writeV0([v0Row(0, { completion: "hay ".repeat(300_000) }), v0Row(1)]);
  const env = { ROLLSCOPE_CACHE_DIR: tempFolder() };
  for (const flags of [[], ["--report", join(tempFolder(), "run.html")]]) {
    expect((await startCli(["show", folder, ...flags], { env }).done).code).toBe(0);
    expect(readdirSync(env.ROLLSCOPE_CACHE_DIR)).toHaveLength(1);
  }
});
