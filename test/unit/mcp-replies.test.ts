import { join } from "node:path";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { expect, test, vi } from "vitest";
import * as z from "zod";
import { type Operation, operation } from "../../src/core/api/operation";
import { OPERATIONS } from "../../src/core/api/operations";
import { OpenRun } from "../../src/core/rollouts/open-run";
import { locateRun } from "../../src/core/sources/locate";
import { Redactor } from "../../src/lib/secrets";
import { RunCache } from "../../src/mcp/run-cache";
import { createServer } from "../../src/mcp/server";
import { episode } from "../support/analysis";
import { writeValidation } from "../support/checkpoints";
import { toLines, writeEpisodes } from "../support/episodes";
import { tempFolder, write } from "../support/files";
import { connect } from "../support/mcp";

async function serve(operations: Operation[] = OPERATIONS, hasMarksOutside = false) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  await createServer(operations, [tempFolder()], new Redactor([]), hasMarksOutside).connect(far);
  return connect(near);
}

const giving = (run: Operation["run"]) =>
  operation({
    name: "give",
    title: "",
    description: "",
    input: z.object({}),
    run,
    layout: { lists: ["rows"], pageSize: 100 },
  });

const reply = (content: string) => ({ role: "assistant", content });

/** Follows a reply's advice to its end. */
async function readOn(call: (input: object) => Promise<any>, part: string, start = 0) {
  const pieces = [];
  for (let offset: number | null = start; offset !== null;) {
    const { data, cut = [] } = await call({ part, offset });
    pieces.push(data[part]);
    const next = cut.join().match(`part "${part}" and offset (\\d+)`)?.[1];
    offset = next === undefined ? null : Number(next);
  }
  return pieces;
}

test("pages hold every item once, and every text that is cut can be read to its end", async () => {
  const long = Array.from({ length: 9000 }, (_, at) => `"😀${at}\n`).join("");
  const rows = Array.from({ length: 450 }, (_, id) => ({ id, text: id === 230 ? long : "x".repeat(id) }));
  const wide = Object.fromEntries(rows.map(({ id }) => [`metric/${id}`, id]));
  const { call, refusal } = await serve([
    giving(async () => ({
      rows: (function* () {
        yield* rows;
      })(),
      wide,
      ci95: [1, 2],
    })),
  ]);
  const give = (input: object) => call("give", { ...input });
  expect((await give({ limit: 2 })).cut).toEqual([
    'rows: 2 of 450 shown. For more, repeat the call with part "rows" and offset 2.',
    'wide: 60 of 450 shown. For more, repeat the call with part "wide" and offset 60.',
  ]);
  const paged = (await readOn(give, "rows")).flat();
  expect(paged.map(({ id }) => id)).toEqual(rows.map(({ id }) => id));
  const [, head, part, offset] = /^(.*)\[… [\d,]+ characters cut: part (\S+), offset (\d+) …\]/s.exec(
    paged[230].text,
  )!;
  expect(head + (await readOn(give, part, Number(offset))).join("")).toBe(long);
  expect(Object.assign({}, ...(await readOn(give, "wide")))).toEqual(wide);
  expect(await refusal("give", { part: "rows/999/text" })).toContain('no part "rows/999/text"');
});

test("no piece of a secret is in a reply, wherever a cut falls", async () => {
  const key = ["AKIA", "Q7ZK4XW9", "JD3MV8TN"].join("");
  const password = ["r9Xk2", "Lq7Vw4Zt"].join("");
  // The shifts put the secrets across the ends of task names, snippets and shortened texts.
  const rows = Array.from({ length: 60 }, (_, id) => {
    const shift = "a ".repeat(id);
    const leak = `needle ${shift}${key} ${"b ".repeat(470 - id / 2)}${password} ${"c ".repeat(9000)}`;
    const messages = [
      { role: "user", content: `DB_PASSWORD=${password}` },
      reply(id % 2 === 0 ? leak : "No."),
    ];
    return episode(id, { task: `${shift}${key} is task ${id}`, score: id % 2, messages });
  });
  const paths = [writeEpisodes(rows)];
  const { raw, call } = await serve();
  const replies = [
    await raw("search", { paths, query: "needle", limit: 30 }),
    await raw("search", { paths, query: "score=1", limit: 30 }),
    await raw("explain", { paths, filter: "score<0.5" }),
    await raw("count", { paths, by: key }),
    await raw("read_rollout", { address: paths[0], id: "episode-20" }),
    await raw("read_rollout", { address: paths[0], id: "episode-20", part: "turns/1/text", offset: 15 }),
  ];
  expect(replies.map(({ isError }) => isError)).toEqual([false, false, false, true, false, false]);
  for (const { text } of replies) {
    expect(text).toMatch(/dacted/i);
    expect(text).not.toMatch(/AKIAQ7|XW9JD|MV8TN|r9Xk2|Vw4Zt/i);
  }
  const { total, matches } = (await call("search", { paths, query: "said:/AKIA\\w+/" })).data;
  expect([total, matches[0].text]).toEqual([30, "[The match is in a secret, which is redacted.]"]);
});

test("a field's secret value is hidden where a reply shows it without the field's name", async () => {
  const key = ["Hh4Jj5Kk6", "Ll7Mm8Nn9"].join("");
  const paths = [writeValidation("run", { 0: [{ score: 1, api_key: key, region: "north" }] })];
  const { call } = await serve();
  const keyOf = async (by: string) => (await call("count", { paths, by })).data.groups[0].key;
  expect([await keyOf("api_key"), await keyOf("region")]).toEqual(["[REDACTED:api-key]", "north"]);
  expect((await call("search", { paths, query: "api_key:hh4x" })).data.notes).toEqual([
    "No rollout here has api_key:hh4x. Values found: [a secret].",
  ]);
});

test("errors say what to try instead, in the tools' own terms", async () => {
  const run = writeEpisodes([episode(0), episode(1)]);
  const unknown = write(join(tempFolder(), "rows.jsonl"), toLines([{ q: "a", r: "b", s: 1 }]));
  const { refusal, call } = await serve();
  expect(await refusal("count", { paths: [`${run}x`] })).toContain("list_runs returns the paths");
  expect(await refusal("count", { paths: [run], by: "corect" })).toContain("The fields are: score");
  expect(await refusal("count", { paths: [run], filters: "a" })).toContain('Unrecognized key: "filters"');
  expect(await refusal("read_rollout", { address: run })).toContain(`such as ${run}/traces.jsonl:1`);
  expect(await refusal("read_rollout", { address: run, id: "episode-0", turns: "9" })).toBe(
    "`turns` 9 is out of range. Turns are numbered from 0 to 1.",
  );
  expect(await refusal("search", { paths: [unknown], query: "a" })).toContain("Map a File's Columns");
  expect((await call("search", { paths: [run], query: "step>3" })).data).toMatchObject({
    total: null,
    notes: [expect.stringContaining("training steps")],
  });
});

test("a call reports progress and can be cancelled, while another goes on", async () => {
  const calls: { signal: AbortSignal; finish: () => void }[] = [];
  const { client, call } = await serve([
    giving(
      (_, { signal }) =>
        new Promise((resolve) => calls.push({ signal, finish: () => resolve({ rows: [1] }) })),
    ),
  ]);
  const controller = new AbortController();
  const onprogress = vi.fn();
  const first = client.callTool({ name: "give", arguments: {} }, undefined, {
    signal: controller.signal,
    onprogress,
  });
  const second = call("give");
  await vi.waitFor(() => expect([calls.length, onprogress.mock.calls.length > 0]).toEqual([2, true]));
  controller.abort();
  await expect(first).rejects.toThrow();
  await vi.waitFor(() => expect(calls.map(({ signal }) => signal.aborted)).toEqual([true, false]));
  for (const { finish } of calls) finish();
  expect((await second).data.rows).toEqual([1]);
});

test("calls share the reading of a run, which stops only when all of them are cancelled", async () => {
  const located = await locateRun(writeEpisodes([episode(0)]));
  const run = await OpenRun.read(located, new AbortController().signal);
  const readings: { signal: AbortSignal; finish: () => void }[] = [];
  const read = vi
    .spyOn(OpenRun, "list")
    .mockImplementation(
      (_, signal) => new Promise((resolve) => readings.push({ signal, finish: () => resolve(run) })),
    );
  const kept = new RunCache();
  const start = async () => {
    const controller = new AbortController();
    const listens = vi.spyOn(controller.signal, "addEventListener");
    const result = kept.read(located, controller.signal);
    await vi.waitFor(() => expect(listens).toHaveBeenCalled());
    return { result, cancel: () => (controller.abort(), expect(result).rejects.toThrow()) };
  };
  await (await start()).cancel();
  const leaving = await start();
  const staying = await start();
  await leaving.cancel();
  expect(readings.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  readings[1].finish();
  expect((await staying.result).table).toBe(run.table);
  await (
    await start()
  ).result;
  expect(readings).toHaveLength(2);
  read.mockRestore();
});

test("labels that one call gives are not there for the next", async () => {
  const paths = [writeEpisodes([episode(0), episode(1)])];
  const labels = [write(join(tempFolder(), "labels.csv"), "id,verdict\nepisode-0,bad\n")];
  const { call, refusal } = await serve();
  await call("count", { paths });
  expect(
    (await call("count", { paths, labels, by: "verdict" })).data.groups.map(({ key }: any) => key),
  ).toEqual(["bad", null]);
  expect(await refusal("count", { paths, by: "verdict" })).toContain("verdict");
});

test("a query on marks warns if a marks file is outside the server's folders", async () => {
  const { raw } = await serve(OPERATIONS, true);
  const paths = [writeEpisodes([episode(1)])];
  expect((await raw("count", { paths, filter: "mark:drop" })).text).toContain("may appear unmarked");
  expect((await raw("count", { paths, filter: "score>0" })).text).not.toContain("unmarked");
});
