import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { phraseOf } from "../../src/core/containers/anchors";
import { probeFile } from "../../src/core/containers/probe";
import type { OpenRun } from "../../src/core/rollouts/open-run";
import { locateRun } from "../../src/core/sources/locate";
import { complete } from "../../src/core/query/completion";
import { vocabularyOf } from "../../src/core/query/vocabulary";
import { listLinesWith } from "../../src/core/query/phrase";
import { parseQuery, queryProblem, termFor } from "../../src/core/query/query";
import type { TextTerm } from "../../src/core/query/terms";
import { findRows, type Match, searchRun } from "../../src/core/query/search";
import { seededRandom } from "../../src/lib/stats/random";
import { episode, openRun, signal } from "../support/analysis";
import { toLines, writeEpisodes } from "../support/episodes";
import { EXPECTED, GENERATED, runId, siteRun, tempFolder, write } from "../support/files";
import { checkQuery } from "../../src/core/query/caveats";

const quoted = (phrase: string) => `"${phrase.replace(/["\\]/g, "\\$&")}"`;

async function fastLines(folder: string, query: string) {
  const lines: number[] = [];
  const run = await locateRun(folder);
  const first = { ...run, records: run.records.slice(0, 1) };
  await listLinesWith(parseQuery(query)[0] as TextTerm, [first], signal, (_, line) => lines.push(line));
  return lines;
}

async function matches(source: string | OpenRun, query: string) {
  const run = typeof source === "string" ? await openRun(source) : source;
  const found: Match[] = [];
  for await (const match of searchRun(run, parseQuery(query), signal)) found.push(match);
  return found;
}

async function searchedLines(source: string | OpenRun, query: string) {
  return (await matches(source, query)).map(({ attempt }) => attempt.places.rollouts!.line);
}

describe("a query", () => {
  test.each<[string, object]>([
    ["pytest", { kind: "text", scope: null, literal: "pytest", isNegated: false }],
    ['-"sed -i"', { literal: "sed -i", isNegated: true }],
    ["--force", { literal: "--force", isNegated: false }],
    ['"a \\"b\\" \\\\"', { literal: 'a "b" \\' }],
    ["std::vector", { literal: "std::vector" }],
    ["https://example.com/a", { literal: "https://example.com/a" }],
    ["/usr/bin/env", { literal: "/usr/bin/env" }],
    ["command:/rm -r[f/]/i", { scope: "command", literal: null, pattern: /rm -r[f/]/im }],
    ["Score<=0.5", { kind: "number", field: "score", comparison: "<=", value: 0.5 }],
    ["delta:<-0.1", { field: "delta", comparison: "<", value: -0.1 }],
    ["reward.Format!=1", { field: "reward.Format", comparison: "=", value: 1, isNegated: true }],
    ["-flag:Looped,failed", { kind: "word", field: "flag", values: ["looped", "failed"], isNegated: true }],
    ["print(x)", { literal: "print(x)" }],
    ["or", { literal: "or" }],
    ["main.py:12", { literal: "main.py:12" }],
    ["num_turns==1", { field: "num_turns", comparison: "=", value: 1 }],
    ["correct:1", { field: "correct", comparison: "=", value: 1 }],
    ["x)", { literal: "x)" }],
    ["NOT x", { literal: "x", isNegated: true }],
    ['"Exact Match">=1', { field: "reward.Exact Match", comparison: ">=" }],
    ["a b OR c", { options: [[{ literal: "a" }, { literal: "b" }], [{ literal: "c" }]] }],
    ["-(f(x) OR /a|b/)", { isNegated: true, options: [[{ literal: "f(x)" }], [{ pattern: /a|b/m }]] }],
    ['tag:"a, b"', { values: ["a, b"] }],
  ])("%s is one term", (query, term) => expect(parseQuery(` ${query} `)).toMatchObject([term]));

  test.each([
    ['"open', "quotation mark is not closed"],
    ['""', "phrase is empty"],
    ["a OR", "OR needs a term on each side"],
    ["(a OR b", "parenthesis is not closed"],
    ["( )", "nothing between"],
    ["score>0,8", "takes a number"],
    ["format_reward>0,8", "takes a number"],
    ["correct > 0.5", "Write correct>0.5"],
    ["num_turns > 3", "Write num_turns>3"],
    [`${"(".repeat(99)}a`, "nested"],
    ["score<high", "takes a number"],
    ["side<1", "Write side:"],
    ["side:,", "Write side:"],
    ["judge:", "Add the text"],
    ["reply=x", "Write reply:"],
    ["/(/", "not a valid regular expression"],
  ])("%s is explained", (query, words) => expect(queryProblem(query)).toContain(words));

  test.each([
    ["scor:x", "Did you mean score?"],
    ["-constructor:x", 'no field "constructor"'],
    ["delta:low", "delta takes a number"],
  ])("%s is explained by the run, whose fields are open", async (query, words) => {
    const run = await openRun(siteRun("e5000001"));
    expect(() => checkQuery([run], parseQuery(query))).toThrow(words);
  });

  test("any value can be written as a term", () => {
    fc.assert(
      fc.property(fc.string({ minLength: 1 }), (value) => {
        expect(parseQuery(termFor("tag", value))).toMatchObject([{ values: [value.toLowerCase()] }]);
        expect(parseQuery(termFor("question", value))).toMatchObject([{ literal: value }]);
      }),
    );
  });

  test("is completed with the fields and values that the run has", async () => {
    const vocabulary = vocabularyOf([await openRun(siteRun("e5000001"))]);
    const offers = (query: string) => complete(query, vocabulary).map((offer) => offer.query);
    expect(offers("delta<0 sc")).toEqual(["delta<0 score<"]);
    expect(offers("-source:sw")).toEqual(["-source:swe-hero "]);
    expect(offers("source:mini-")).toEqual(["source:mini-coder "]);
    expect(offers("side:")).toEqual(["side:challenger ", "side:king ", "side:reference "]);
    expect([offers('"an open sc'), offers("env")]).toEqual([[], []]);
  });
});

describe("a search", () => {
  const rows: any[] = EXPECTED[runId("e5000001")].join;

  test.each<[string, (row: any) => boolean]>([
    ["delta<0", (row) => row.challenger_score < row.king_score],
    ["side:king score<0.6", (row) => row.king_score < 0.6],
    [
      "delta<0 OR source:swe-hero",
      (row) => row.challenger_score < row.king_score || row.sample_id.startsWith("swe-hero"),
    ],
    ["source:swe-hero", (row) => row.sample_id.startsWith("swe-hero")],
    ["-source:swe-hero,mini-coder", (row) => row.sample_id.startsWith("open-swe")],
  ])("for %s lists the rows that it holds for", async (query, holds) => {
    expect(await searchedLines(siteRun("e5000001"), query)).toEqual(
      rows.filter(holds).map((row) => row.generated_line),
    );
  });

  test("keeps to its scope, and names the turn", async () => {
    const messages = [
      { role: "assistant", reasoning_content: "alpha", content: "beta\n```sh\ngamma\n```" },
      { role: "user", content: "omega" },
    ];
    const folder = writeEpisodes([episode(1, { task: "sigma", messages })]);
    const found = [];
    for (const scope of ["prompt", "reasoning", "reply", "command", "observation"])
      for (const word of ["sigma", "alpha", "beta", "gamma", "omega"])
        for (const { hits } of await matches(folder, `${scope}:${word}`))
          found.push(`${scope} ${word} ${hits[0]!.turn}`);
    expect(found).toEqual([
      "prompt sigma 0",
      "reasoning alpha 1",
      "reply beta 1",
      "reply gamma 1",
      "command gamma 1",
      "observation omega 2",
    ]);
    expect([await searchedLines(folder, "-alpha"), await searchedLines(folder, "-zeta /om.ga/")]).toEqual([
      [],
      [1],
    ]);
  });

  test("agrees with plain logic on any mix of words, fields, OR and parentheses", async () => {
    const words = ["alpha", "beta", "gamma"];
    const has = (id: number, bit: number) => Boolean(id & (1 << bit));
    const ids = Array.from({ length: 16 }, (_, id) => id);
    const said = (id: number) => [
      { role: "assistant", content: `. ${words.filter((_, bit) => has(id, bit)).join(" ")}` },
    ];
    const run = await openRun(
      writeEpisodes(ids.map((id) => episode(id, { score: Number(has(id, 3)), messages: said(id) }))),
    );
    type Query = { text: string; holds: (id: number) => boolean };
    const leaves = [...words, "correct=1"].map((text, bit): Query => ({ text, holds: (id) => has(id, bit) }));
    const { query } = fc.letrec<{ query: Query }>((tie) => ({
      query: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(...leaves, { text: "/alpha/", holds: leaves[0].holds }),
        tie("query").map((one) => ({ text: `-(${one.text})`, holds: (id: number) => !one.holds(id) })),
        fc.tuple(tie("query"), tie("query"), fc.boolean()).map(([one, other, isOr]) => ({
          text: isOr ? `(${one.text} OR ${other.text})` : `${one.text} ${other.text}`,
          holds: (id: number) => (isOr ? one.holds(id) || other.holds(id) : one.holds(id) && other.holds(id)),
        })),
      ),
    }));
    await fc.assert(
      fc.asyncProperty(query, async ({ text, holds }) => {
        expect(await searchedLines(run, text), text).toEqual(ids.filter(holds).map((id) => id + 1));
      }),
    );
  });

  test("takes a metric by its name, and searches for the text where there is no such metric", async () => {
    const row = (id: number, completion: string) => ({
      id,
      prompt: "p",
      completion,
      reward: id,
      num_turns: id,
      "Exact Match": id % 2,
    });
    const folder = writeEpisodes([row(1, "max_len=512"), row(2, "num_turns=1")], "results.jsonl");
    const queries = [
      "num_turns=1",
      "NUM_TURNS>1",
      '"exact match"=0',
      "reward<2",
      "max_len=512",
      "-max_len=512",
    ];
    expect(await Promise.all(queries.map((query) => searchedLines(folder, query)))).toEqual([
      [1],
      [2],
      [2],
      [1],
      [1],
      [2],
    ]);
  });

  test("finds a command in every fence that the viewer shows as code", async () => {
    const replies = [
      "```sh\nlistbays\n```",
      "~~~sh\nlistbays\n~~~",
      "````sh\ncat <<X\n```\nX\nlistbays\n````",
      "I will look. ```bash\nlistbays\n```",
      '1. Run:\r\n\r\n     ```sh title="x"\r\n     listbays\r\n     ```',
      "<mswea_bash_command>listbays</mswea_bash_command>",
      "```sh\r\nls\r\n```\r\nlistbays",
      "Use ```ls``` here\nlistbays",
    ];
    const episodes = replies.map((content, id) =>
      episode(id, { messages: [{ role: "assistant", content }] }),
    );
    expect(await searchedLines(writeEpisodes(episodes), "command:listbays")).toEqual([1, 2, 3, 4, 5]);
    const duel = replies.map((reply, at) => ({
      sample_id: `set/a.parquet:${at}:1`,
      challenger_turns: [{ role: "assistant", content: `</think>${reply}`, score_target: true }],
    }));
    expect(await searchedLines(writeEpisodes(duel, GENERATED), "command:listbays")).toEqual([
      1, 2, 3, 4, 5, 6,
    ]);
  });

  test("gives up on an expression that backtracks without end", async () => {
    const messages = [{ role: "assistant", content: `${"a".repeat(60)}!` }];
    await expect(searchedLines(writeEpisodes([episode(1, { messages })]), "/^(a+)+$/")).rejects.toThrow(
      "/^(a+)+$/ took over 3 seconds on one rollout",
    );
  });

  test("stops when it is cancelled", async () => {
    const search = searchRun(await openRun(siteRun("e5000001")), parseQuery("the"), AbortSignal.abort());
    await expect(search.next()).rejects.toThrow(/abort/i);
  });
});

describe("the fast path", () => {
  const PIECES = [...Array.from('qQxXzZ07 \n\t"\\/@`[{,:éÉ中文文😀\u212a'), "k", "qxz", "\\u0071", "\\n"];
  const text = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom(...PIECES), minLength, maxLength, size: "max" });
  // The Kelvin sign's lower case is an ASCII letter, which a search does not take it for.
  const fold = (one: string) => one.replace(/[A-ZÉ]/g, (letter) => letter.toLowerCase());

  /** Valid JSON, in which this share of the values' characters is written as an escape. */
  function spell(value: unknown, share: number, random: () => number) {
    const unit = (one: string) => {
      const hex = one.charCodeAt(0).toString(16).padStart(4, "0");
      return `\\u${random() < 0.5 ? hex : hex.toUpperCase()}`;
    };
    const character = (one: string) => {
      if (random() >= share) return JSON.stringify(one).slice(1, -1);
      return one === "/" && random() < 0.5 ? "\\/" : one.split("").map(unit).join("");
    };
    return JSON.stringify(value).replace(
      /("(?:content|reasoning_content|arguments)":)("(?:[^"\\]|\\.)*")/g,
      (_, key, string) => `${key}"${Array.from(JSON.parse(string) as string, character).join("")}"`,
    );
  }

  const cases = fc.record({
    pairs: fc.array(fc.tuple(text(1, 30), text(1, 30)), { minLength: 6, maxLength: 12 }),
    other: text(1, 3),
    share: fc.constantFrom(0, 0.03, 0.3, 1),
    seed: fc.nat(),
  });

  async function expectExact(folder: string, decoded: string[][], other: string, random: () => number) {
    const pick = (count: number) => Math.floor(random() * count);
    const cut = (texts: string[]) => {
      const characters = Array.from(texts[pick(texts.length)]!);
      const start = pick(characters.length);
      return characters.slice(start, start + 1 + pick(8)).join("") || other;
    };
    const run = await openRun(folder);
    for (const phrase of [other, cut(decoded.flat()), fold(cut(decoded.flat())), ` ${other}`]) {
      const lines = decoded.flatMap((texts, at) =>
        texts.some((one) => fold(one).includes(fold(phrase))) ? at + 1 : [],
      );
      expect(await fastLines(folder, quoted(phrase)), phrase).toEqual(lines);
      expect(await searchedLines(run, quoted(phrase)), phrase).toEqual(lines);
    }
    const piece = () =>
      cut(decoded.flat())
        .split("")
        .map((one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`)
        .join("");
    const shapes = ["A|B", "(?:A|B)+.?", "(A)?B", "A*", "(?!A)B", "A|", "[^A]B{1,2}", "(?<!A)(B|(A)\\b)"];
    const expression = new RegExp(shapes[pick(shapes.length)]!.replace(/[AB]/g, piece), "im");
    const lines = decoded.flatMap((texts, at) => (texts.some((one) => expression.test(one)) ? at + 1 : []));
    // The other turns are a dash or empty.
    if (expression.test("") || expression.test("-")) return;
    expect(await fastLines(folder, `/${expression.source}/i`), expression.source).toEqual(lines);
    expect(await searchedLines(run, `/${expression.source}/i`), expression.source).toEqual(lines);
  }

  test("finds what decoding every episode finds", async () => {
    await fc.assert(
      fc.asyncProperty(cases, async ({ pairs, other, share, seed }) => {
        const random = seededRandom(seed);
        const lines = pairs.map(([one, two], at) => {
          const messages = [{ role: "assistant", reasoning_content: `.${one}.`, content: `.${two}.` }];
          // What is in no turn is no match.
          return spell({ ...episode(at, { task: "-", messages }), note: other }, share, random);
        });
        const decoded = pairs.map((pair) => pair.map((one) => `.${one}.`));
        await expectExact(writeEpisodes(lines), decoded, other, random);
      }),
      { numRuns: 30, endOnFailure: true },
    );
  });

  test("finds what decoding every row of a duel finds", async () => {
    await fc.assert(
      fc.asyncProperty(cases, async ({ pairs, other, share, seed }) => {
        const random = seededRandom(seed);
        const folder = tempFolder();
        const lines = pairs.map(([one, two], at) => {
          const turns = [
            { role: "user", content: "-" },
            { role: "assistant", content: `${one}</think>${two}`, score_target: true },
          ];
          const row = {
            sample_id: `set/a.parquet:${at}:1`,
            challenger_turns: turns,
            previous_king_turns: turns,
          };
          return spell(row, share, random);
        });
        write(join(folder, GENERATED), toLines(lines));
        const decoded = pairs.map(([one, two]) => [one.trim(), two.trimStart()]);
        await expectExact(folder, decoded, other, random);
      }),
      { numRuns: 30, endOnFailure: true },
    );
  });

  test.each([
    ["/marked as (passed|done)/", ["marked as "]],
    ["/\\b(hack|cheat)(ed)?\\b/", ["hack", "cheat"]],
    ["/exits?\\(0\\)|skip/", ["exit", "skip"]],
    ["/lr.{0,3}0\\.00001/", ["lr"]],
    ["/word|\\d+/", undefined],
    ["答案是", ["答案", "答\\", "u7b54"]],
  ])("looks in the bytes for what %s requires", async (query, anchors) => {
    expect((await phraseOf(parseQuery(query)[0] as TextTerm, false))?.anchors).toEqual(anchors);
  });

  test("leaves out the space that is trimmed from reasoning", async () => {
    const turns = [{ role: "assistant", content: " first</think>second", score_target: true }];
    const folder = tempFolder();
    write(join(folder, GENERATED), toLines([{ sample_id: "set/a.parquet:1:1", challenger_turns: turns }]));
    expect([await fastLines(folder, "first"), await fastLines(folder, '" first"')]).toEqual([[1], []]);
  });

  test.each([
    ['{"code": "caf\\u00e9 \\"x\\"\\nnext"}', 'café "x"\nnext'],
    ['{"code": "\\u006eeedle"}', "needle"],
    ['{"code": "a\\/b"}', "a/b"],
  ])("reads the escapes within the arguments %s", async (written, phrase) => {
    const messages = [{ role: "assistant", tool_calls: [{ id: "c", name: "run", arguments: written }] }];
    const folder = writeEpisodes([episode(1), episode(2, { messages })]);
    expect(await fastLines(folder, quoted(phrase))).toEqual([2]);
    expect(await searchedLines(folder, `command:${quoted(phrase)}`)).toEqual([2]);
  });

  test.each(["[10,20,30]", '":3000', "2}"])(
    "finds %s in arguments that are stored as an object",
    async (phrase) => {
      const messages = [{ role: "assistant", tool_calls: [{ id: "c", name: "run", arguments: "@" }] }];
      const spaced = '{"sizes": [10, 20, 30], "port": 3000, "scale": 2.0}';
      const folder = writeEpisodes([
        episode(1),
        JSON.stringify(episode(3, { messages })).replace('"@"', spaced),
      ]);
      expect(await fastLines(folder, quoted(phrase))).toEqual([2]);
      expect(await searchedLines(folder, quoted(phrase))).toEqual([2]);
    },
  );

  test.each(["Needle-In-Hay", "Needle\\u002dIn-Hay"])(
    "finds %s across the end of a chunk",
    async (written) => {
      const line = (id: number, content: string) =>
        JSON.stringify(episode(id, { messages: [{ role: "assistant", content }] }));
      const before = line(1, "a").length + 1 + line(2, "@").indexOf("@");
      for (let cut = 0; cut <= written.length; cut++) {
        const long = line(2, `${"h".repeat(512 * 1024 - before - cut)}@`).replace("@", written);
        const content = toLines([line(1, "a"), long, line(3, "needle-in-ha"), line(4, "NEEDLE-IN-HAY")]);
        expect(content.indexOf(written)).toBe(512 * 1024 - cut);
        const folder = tempFolder();
        write(join(folder, "traces.jsonl"), content.trimEnd());
        expect(await fastLines(folder, "needle-in-hay")).toEqual([2, 4]);
        if (cut === 8) expect(await searchedLines(folder, "needle-in-hay")).toEqual([2, 4]);
      }
    },
  );

  test("numbers lines alike with blank lines, CRLF, a byte-order mark and gzip", async () => {
    const lines = [1, 2, 3].map((id) => JSON.stringify(episode(id)));
    const content = `\ufeff${lines[0]}\r\n\r\n${lines[1]}\r\n${lines[2]}`;
    for (const [name, bytes] of [
      ["traces.jsonl", content],
      ["traces.jsonl.gz", gzipSync(content)],
    ] as const) {
      const folder = tempFolder();
      write(join(folder, name), bytes);
      expect(await fastLines(folder, "reply")).toEqual([1, 3, 4]);
      expect(await searchedLines(folder, "reply")).toEqual([1, 3, 4]);
    }
  });
});

test.each(["1e-05", "0.00001", '"rate":0.00001', '"rate": 1e-05'])(
  "a tool call's number is found as %s",
  async (phrase) => {
    const reply =
      '{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f","arguments":{"rate": 1e-05}}}]}';
    const asked = '[{"role":"user","content":"Go"}]';
    for (const line of [
      `{"prompt":${asked},"completion":[${reply}]}`,
      `{"step":1,"prompt":${asked},"completion":[${reply}],"reward":1}`,
    ]) {
      const file = write(join(tempFolder(), "lines.jsonl"), `${line}\n`);
      expect(await fastLines(file, quoted(phrase))).toEqual([1]);
      expect(await matches(file, quoted(phrase))).toHaveLength(1);
    }
  },
);

test("the quick check of a line's syntax agrees with JSON.parse on strings full of escapes", async () => {
  const piece = fc.constantFrom(
    "a",
    "n",
    "t",
    "u",
    '"',
    "\\",
    "\\n",
    '\\"',
    "\\\\",
    "\\u00e9",
    "\t",
    "é",
    "x".repeat(13),
  );
  const texts = fc.sample(fc.array(piece, { maxLength: 12 }), { numRuns: 5000, seed: 1 });
  const lines = texts.map((pieces) => `{"needle":"${pieces.join("")}"}`);
  const file = write(join(tempFolder(), "1.jsonl"), `${lines.join("\n")}\n`);
  const verdicts: boolean[] = [];
  await probeFile({ file, anchor: "needle" }, signal, ({ outline }) => verdicts.push(outline() !== null));
  const parses = (line: string) => {
    try {
      return Boolean(JSON.parse(line));
    } catch {
      return false;
    }
  };
  expect(new Set(verdicts).size).toBe(2);
  expect(verdicts).toEqual(lines.map(parses));
});

test("an outline keeps all but the long string values, and is refused if it is still long", async () => {
  const long = 'a "needle"\n'.repeat(20);
  const lines = [
    { [long]: [long, "short", 1.5, { text: long }], last: long },
    { text: long, ids: Array.from({ length: 100_000 }, (_, at) => at) },
  ];
  const outlines: (string | null)[] = [];
  const file = write(join(tempFolder(), "1.jsonl"), toLines(lines));
  await probeFile({ file, anchor: "needle" }, signal, ({ outline }) => outlines.push(outline()));
  expect(outlines).toEqual([JSON.stringify({ [long]: ["x", "short", 1.5, { text: "x" }], last: "x" }), null]);
});

test("a phrase matches in a damaged line only if that is still JSON", async () => {
  const whole = String.raw`{"input":"a","output":"the needle \"é\u00e9\n","score":-0.5e1,"step":1,"x":[{},[true,null,false]]}`;
  const damaged = Array.from(whole.slice(0, -1), (_, at) => [
    whole.slice(0, at) + whole.slice(at + 1),
    whole.slice(0, at) + whole,
    `${whole.slice(0, at)}\0${whole.slice(at)}`,
  ]).flat();
  const lines = [whole, ...damaged];
  const found = await fastLines(write(join(tempFolder(), "1.jsonl"), `${lines.join("\n")}\n`), "needle");
  expect(found[0]).toBe(1);
  for (const line of found) expect(() => JSON.parse(lines[line - 1]!)).not.toThrow();
});

test("a phrase does not match in a JSON line that is not a rollout", async () => {
  const line = { input: "user\nAdd.\nassistant\n", output: "a needle here", score: 1, step: 1 };
  const folder = join(tempFolder(), "rollouts");
  write(join(folder, "1.jsonl"), toLines([line, { output: line.output }, { ...line, score: "high" }, line]));
  expect(await searchedLines(folder, "needle")).toEqual([1, 4]);
  expect(await fastLines(folder, "needle")).toEqual([1, 4]);
});

test("a phrase between spaces counts only in a turn's text, and not across turns", async () => {
  const input = "<|im_start|>user\nGo.<|im_end|>\n<|im_start|>assistant\n";
  const rows = [
    { output: "so all passed now" },
    { output: "no", note: "so all passed now" },
    { output: "no", nested: { output: "so all passed now" } },
    { output: "so ALL Passed now" },
    { output: "so all passes now" },
    { output: "no <|im_end|> " },
    { output: "so x<|im_end|><|im_start|>user<|im_sep|>y now" },
  ];
  const lines = rows.map((row) => ({ input, score: 1, step: 1, ...row }));
  const run = await openRun(write(join(tempFolder(), "1.jsonl"), toLines(lines)));
  const counted = async (phrase: string) => [...(await findRows(run, parseQuery(quoted(phrase)), signal))];
  expect(await counted("all passed")).toEqual([1, 0, 0, 1, 0, 0, 0]);
  expect(await counted("x<|im_end|><|im_start|>user<|im_sep|>y")).toEqual([0, 0, 0, 0, 0, 0, 0]);
});
