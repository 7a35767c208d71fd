import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { renderHtml } from "../../src/core/report/html";
import { commandLine } from "../../src/lib/command-line";
import { renderMarkdown } from "../../src/core/report/markdown";
import type { Block, ReportDocument } from "../../src/core/report/model";
import { redactDocument } from "../../src/core/report/redact";
import { writeReport } from "../../src/core/report/report-file";
import { tempFolder, write } from "../support/files";

const TOKEN = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;

/** The text in every place that a report has for one. */
function documentOf(text: string, turns = 1): ReportDocument {
  const facts = [{ label: text, value: text }];
  const passages = Array.from({ length: turns }, () => ({ speaker: text, text, tone: "reply" as const }));
  const blocks: Block[] = [
    { kind: "heading", level: 2, text },
    { kind: "text", text },
    { kind: "text", text, tone: "warning" },
    { kind: "facts", facts },
    { kind: "table", columns: [text, "b"], rows: [[text, text]] },
    { kind: "quote", source: text, text, marked: text.slice(0, 2), context: [] },
    { kind: "transcripts", transcripts: [{ title: text, facts, note: text, turns: passages }] },
    { kind: "chart", chart: { kind: "histogram", title: text, bins: [{ label: text, count: 0 }] } },
    {
      kind: "chart",
      chart: { kind: "intervals", title: text, rows: [{ label: text, value: 0, interval: null }] },
    },
    {
      kind: "chart",
      chart: { kind: "lines", title: text, series: [{ name: text, points: [{ step: 3, value: 1 }] }] },
    },
  ];
  return { title: text, blocks, command: ["rollscope", text] };
}

const hostile = fc
  .array(
    fc.constantFrom(
      ...[
        "<img src=x>",
        "</pre>",
        "</details>",
        "<!--",
        '"',
        "'",
        "&lt;",
        "[a](b)",
        "![a](b)",
        "[a]: b",
        "[^1]",
      ],
      ...["@team", "#12", "GH-3", "https://a.example", "www.a.example", "a@b.example", "$x$", ":tada:"],
      ...[
        "`",
        "```",
        "`".repeat(300),
        "~~",
        "\\",
        "|",
        "*",
        "_",
        "# ",
        "- ",
        "--",
        "1. ",
        ">",
        "\n",
        "\n\n",
        " ",
        "a",
      ],
    ),
    { maxLength: 8 },
  )
  .map((parts) => `${parts.join("")}z`);

test("no text can add a tag or an attribute to the page", () => {
  const skeleton = (text: string) =>
    renderHtml(documentOf(text))
      .replace(/<\/?mark>/g, "")
      .match(/<[^<>]*>/g)!
      .map((tag) => tag.replace(/"[^"]*"| open| class="number"/g, ""))
      .filter((tag) => !/^<\/?text/.test(tag));
  const plain = skeleton("plain");
  expect(plain.join("")).not.toMatch(/script|href|src|style=/);
  fc.assert(
    fc.property(hostile, (text) => void expect(skeleton(text)).toEqual(plain)),
    { seed: 18 },
  );
  expect(renderHtml(documentOf("plain"))).not.toMatch(/NaN|Infinity/);
});

test("in Markdown, text changes no structure, and what GitHub would link is code", () => {
  const parser = new MarkdownIt({ html: true, linkify: true });
  const structure = (tokens: any[]) =>
    tokens.map(({ type, content }) => (type === "html_block" ? content : type));
  const plain = structure(parser.parse(renderMarkdown(documentOf("plain")), {}));
  fc.assert(
    fc.property(hostile, (text) => {
      const tokens = parser.parse(renderMarkdown(documentOf(text)), {});
      expect(structure(tokens)).toEqual(plain);
      for (const { type, content } of tokens.flatMap(({ children }) => children ?? [])) {
        expect(["text", "code_inline", "strong_open", "strong_close"]).toContain(type);
        if (type === "text") expect(content).not.toMatch(/@|#\d|:\/\/|www\.|\$/);
      }
      expect(tokens[1].children!.map(({ content }) => content).join("")).toBe(
        text.replace(/\s+/g, " ").trim(),
      );
    }),
    { seed: 18, numRuns: 300 },
  );
});

test("in Markdown, a formula is one piece of code, and a comma after it is not code", () => {
  expect(renderMarkdown(documentOf("from run@0, a $3\\times9$ grid"))).toContain(
    "# from `run@0`, a `$3\\times9$` grid\n",
  );
  expect(renderMarkdown(documentOf("behind run@30."))).toContain("# behind `run@30`.\n");
});

test("transcripts that are side by side start open or folded together", () => {
  const transcript = (text: string) => ({
    title: "",
    facts: [],
    note: "",
    turns: [{ speaker: "", text, tone: "reply" as const }],
  });
  const opened = (...texts: string[]) =>
    renderHtml({
      title: "",
      command: [],
      blocks: [{ kind: "transcripts", transcripts: texts.map(transcript) }],
    }).split("<details open>").length - 1;
  expect(opened("short", "short")).toBe(2);
  expect(opened("short", "long ".repeat(1000))).toBe(0);
});

test.each([
  [`use ${TOKEN}`, "use [REDACTED:github-token]"],
  ["my own-secret-1 here", "my [REDACTED:own-secret] here"],
  [`a label that ends in ${TOKEN.slice(0, 20)}… #2`, "a label that ends in … #2"],
  ["/data/me/runs/a, /data/meadow", "~/runs/a, /data/meadow"],
  ['{"path": "a\\n/home/other/x"}', '{"path": "a\\n~/x"}'],
  ["/mnt/nfs/home/other/x file:///Users/other/y C:\\Users\\other\\z", "~/x file://~/y ~\\z"],
  ["https://a.example/home/page src/home/index.ts", "https://a.example/home/page src/home/index.ts"],
  ["a\x1b[2J\r\nb", "a␛[2J\nb"],
])("redacts %j everywhere", (text, wanted) => {
  const { document } = redactDocument(documentOf(text), { ownSecrets: ["own-secret-1"], home: "/data/me" });
  const others = (own: ReportDocument) => JSON.stringify(own).replace(/"marked":"(\\.|[^"])*"/, "");
  expect(others(document)).toBe(others(documentOf(wanted)));
});

test("a task's label hides half a key, and a password whose name it cut off, and a transcript keeps its words", () => {
  const labels = [`Log in with hf_${"aBcDeF".repeat(4)}…`, "…tr0ub4dor3x9q and retry", "…Explain the proof"];
  const text = "Reading src/main.py…";
  const blocks: Block[] = [
    { kind: "table", columns: ["Task"], rows: labels.map((label) => [label]) },
    { kind: "quote", source: "", text, marked: "", context: [] },
  ];
  const { document } = redactDocument({ title: "", command: [], blocks }, { ownSecrets: [], home: "/" });
  expect(document.blocks).toMatchObject([
    { rows: [["Log in with …"], ["… and retry"], ["…Explain the proof"]] },
    { text },
  ]);
});

test("a quote hides a secret that only another turn names", () => {
  const context = ["export DB_PASSWORD=tr0ub4dor3x9q"];
  const blocks: Block[] = [{ kind: "quote", source: "", text: "I use tr0ub4dor3x9q", marked: "", context }];
  const { document, secrets } = redactDocument(
    { title: "", command: [], blocks },
    { ownSecrets: [], home: "/" },
  );
  expect(JSON.stringify(document)).not.toContain("tr0ub4dor");
  expect(secrets).toBe(1);
});

test("Markdown fits a GitHub comment, says what it cut, and cuts no secret in two", async () => {
  const file = join(tempFolder(), "report.md");
  for (const copies of [1, 10]) {
    const long = documentOf(`${TOKEN} `.repeat(100), 100 / copies);
    await writeReport(file, { ...long, blocks: Array(copies).fill(long.blocks).flat() });
    const text = readFileSync(file, "utf8");
    expect(text.length).toBeLessThan(65_536);
    expect(text).toContain(copies === 1 ? "passages omitted" : "The rest of this report was omitted");
    expect(text).not.toContain("ghp");
    expect(text).toContain("Made by Rollscope with this command");
  }
});

test("a report replaces an earlier one, but no other file, nor one that was edited", async () => {
  const file = join(tempFolder(), "report.html");
  await writeReport(file, documentOf("first"));
  await writeReport(file, documentOf("second"));
  for (const content of [readFileSync(file, "utf8").replace("second", "mine"), "notes\n", ""]) {
    write(file, content);
    await expect(writeReport(file, documentOf("third"))).rejects.toThrow("not replaced");
    expect(readFileSync(file, "utf8")).toBe(content);
  }
});

test("the command can be pasted into a shell", () => {
  expect(commandLine(["show", "~/my runs@3", "--filter", `score<1 "it's"`])).toBe(
    `show ~/'my runs@3' --filter 'score<1 "it'\\''s"'`,
  );
});
