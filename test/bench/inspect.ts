// The time from asking for an Inspect log to its first sample on screen, for 1 GB beside 20 MB, in the real editor.
// An argument, such as 0.02, scales the logs down.
import { existsSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { WORK } from "../../scripts/lib/project";
import { median } from "../../src/lib/stats/basic";
import { inspectHeader, inspectSample, memberName, MODEL, scorerResult, summaryOf } from "../support/inspect";
import { Workbench } from "../support/workbench";
import { pack, type Packed, writeZip } from "../support/zip";
import { report, timeUntilSeen } from "./measure";

const SCALE = Number(process.argv[2] ?? 1);
const ROUNDS = SCALE < 1 ? 1 : 5;
const scratch = join(WORK, "bench", `inspect-${SCALE}`);
const workspace = join(scratch, "workspace");
const cache = join(scratch, "cache");
const cases = [
  { name: "small", samples: 500, steps: 4 },
  { name: "many", samples: 25_000, steps: 4 },
  { name: "long", samples: 500, steps: 200 },
].map((shape) => ({
  ...shape,
  file: join(workspace, `${shape.name}.eval`),
  first: [] as number[],
  indexed: [] as number[],
  inFull: [] as number[],
}));

let seed = 1;

/** From a vocabulary that compresses about as prose does. */
function words(count: number) {
  return Array.from({ length: count }, () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return (Math.floor((seed / 2_147_483_647) ** 4 * 5000) * 7919 + 46_656).toString(36);
  }).join(" ");
}

/** An agent's steps, and events that are nine tenths of the sample. */
function bodyOf(steps: number) {
  const messages = Array.from({ length: steps }, (_, step) => [
    {
      role: "assistant",
      source: "generate",
      content: words(80),
      tool_calls: [{ id: `${step}`, function: "bash", arguments: { cmd: words(10) } }],
    },
    { role: "tool", tool_call_id: `${step}`, content: words(250) },
  ]).flat();
  const events = Array.from({ length: 30 * steps }, () => ({
    event: "model",
    model: MODEL,
    tools: [],
    output: { content: words(110) },
  }));
  return JSON.stringify({ messages, events });
}

/** The samples share their bodies' frames, since compressing gigabytes would take minutes. */
async function writeCase({ name, file, samples, steps }: (typeof cases)[number]) {
  const count = Math.ceil(samples * SCALE);
  const body = Buffer.from(`,${bodyOf(steps).slice(1)}`);
  const packedBody = await pack(body, "zstd");
  const heads: [string, Packed][] = [];
  const summaries: object[] = [];
  for (let id = 1; id <= count; id++) {
    const scores = { match: { value: id % 2 === 0 ? "C" : "I", answer: words(3), explanation: words(100) } };
    const more = {
      scores,
      metadata: { topic: words(1), level: id % 5 },
      messages: undefined,
      events: undefined,
      output: undefined,
    };
    const sample = inspectSample(id, words(100), "", null, more);
    summaries.push(summaryOf(sample));
    heads.push([memberName(sample), await pack(JSON.stringify(sample).slice(0, -1), "zstd")]);
  }
  const results = { scores: [scorerResult("match", Math.floor(count / 2) / count)] };
  const dataset = { name, sample_ids: Array.from({ length: count }, (_, at) => at + 1) };
  const header = inspectHeader({ eval_id: name, dataset }, { results });
  function* members(): Generator<[string, string | Packed]> {
    yield ["_journal/start.json", JSON.stringify({ version: 2, eval: header.eval })];
    for (const [at, [member, head]] of heads.entries()) {
      const stored = Buffer.concat([head.stored, packedBody.stored]);
      yield [
        member,
        { stored, plainBytes: head.plainBytes + body.length, checksum: crc32(body, head.checksum) },
      ];
      // Inspect adds to its journal after every ten samples.
      if (at % 10 === 9)
        yield [`_journal/summaries/${(at + 1) / 10}.json`, JSON.stringify(summaries.slice(at - 9, at + 1))];
    }
    yield ["summaries.json", JSON.stringify(summaries)];
    yield ["header.json", JSON.stringify(header)];
  }
  await writeZip(file, members(), { method: "zstd" });
}

for (const one of cases) if (!existsSync(one.file)) await writeCase(one);
rmSync(join(scratch, "profile"), { recursive: true, force: true });
const workbench = await Workbench.open({
  profile: join(scratch, "profile"),
  workspace,
  env: { ROLLSCOPE_CACHE_DIR: cache },
  // The language server would index each touched file too.
  settings: { "rollscope.problems.enabled": false },
});

try {
  await workbench.showRollouts();
  // The first round only warms the editor up.
  for (let round = 0; round <= ROUNDS; round++) {
    for (const { name, file, first, indexed, inFull } of cases) {
      rmSync(cache, { recursive: true, force: true });
      // The worker also remembers the index and the zip directory of a file that has not changed.
      utimesSync(file, new Date(), new Date());
      await workbench.row(`${name}.eval`).waitFor();
      const start = performance.now();
      await workbench.clickRow(`${name}.eval`);
      const seen = (selector: string) => timeUntilSeen(workbench.viewer.locator(selector), start);
      const times = [await seen(".conversation .step"), await seen("header .badge.good")];
      await workbench.viewer.locator("header [role=status]").waitFor({ state: "detached", timeout: 120_000 });
      if (round > 0) {
        inFull.push(performance.now() - start);
        first.push(times[0]);
        indexed.push(times[1]);
      }
      await workbench.closeEditors();
    }
  }
} finally {
  await workbench.close();
}

report(
  `Inspect: median of ${ROUNDS} openings, with Rollscope's cache empty`,
  cases.map(({ file, samples, steps, first, indexed, inFull }) => ({
    samples: Math.ceil(samples * SCALE),
    "steps in each": steps,
    "log (MB)": Math.round(statSync(file).size / 1e6),
    "first sample (ms)": Math.round(median(first)!),
    ratio: Number((median(first)! / median(cases[0].first)!).toFixed(2)),
    "scores and audit (ms)": Math.round(median(indexed)!),
    "stop reasons (ms)": Math.round(median(inFull)!),
  })),
);
