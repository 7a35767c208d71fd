import { commandLine } from "../../lib/command-line";
import { oneLine } from "../../lib/text";
import type { Fact } from "../rollouts/report";
import { describeOmitted, numericColumns, REDACTION_NOTICE } from "./layout";
import type { Block, ReportDocument, Table, Transcript } from "./model";
import { textChart } from "./text-charts";

// GitHub detects mentions, links, references, emoji and maths after unescaping, so only a code span prevents them.
const LIVE_WORD = /@|:\/\/|www\.|#\d|gh-\d|\$|:[\w+-]+:/i;

/** GitHub's Markdown. A file's text is escaped or set as code, so that it cannot become a tag, a link, an image or a mention. */
export function renderMarkdown({ title, blocks, command }: ReportDocument): string {
  return `${[
    `# ${inline(title)}`,
    ...blocks.flatMap(blockTexts),
    "---",
    `Made by Rollscope with this command. ${inline(REDACTION_NOTICE)}`,
    fenced(commandLine(command)),
  ]
    .filter((text) => text !== "")
    .join("\n\n")}\n`;
}

function blockTexts(block: Block): string[] {
  switch (block.kind) {
    case "heading":
      return [`${"#".repeat(block.level)} ${inline(block.text)}`];
    case "text":
      return [`${block.tone === "warning" ? "> ⚠ " : ""}${inline(block.text)}`];
    case "facts":
      return [factList(block.facts)];
    case "table":
      return [tableText(block), describeOmitted(block.omitted)];
    case "chart":
      return [`**${inline(block.chart.title)}**`, fenced(textChart(block.chart))];
    case "quote": {
      const { text, marked, source } = block;
      return [
        `> ${inline(marked === "" ? text : text.replace(marked, () => `«${marked}»`))}\n>\n> — ${inline(source)}`,
      ];
    }
    case "transcripts":
      return block.transcripts.flatMap(transcriptTexts);
  }
}

function factList(facts: Fact[]): string {
  return facts.map(({ label, value }) => `- ${label && `**${inline(label)}:** `}${inline(value)}`).join("\n");
}

function tableText(table: Table): string {
  const row = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const rule = numericColumns(table).map((isNumeric) => (isNumeric ? "--:" : "---"));
  return [table.columns.map(inline), rule, ...table.rows.map((cells) => cells.map(inline))]
    .map(row)
    .join("\n");
}

function transcriptTexts({ title, facts, note, turns }: Transcript): string[] {
  const text = turns.map(({ speaker, text: own }) => `── ${speaker}${own && `\n${own}`}`).join("\n\n");
  return [
    `**${inline(title)}**`,
    factList(facts),
    note && `> ${inline(note)}`,
    ...(turns.length > 0 ? ["<details><summary>Transcript</summary>", fenced(text), "</details>"] : []),
  ];
}

function inline(text: string): string {
  return oneLine(text)
    .replace(/[|`]|[^\s|`]+/g, (word) =>
      LIVE_WORD.test(word)
        ? word.replace(/^(.+?)([,.]?)$/, "`$1`$2")
        : word.replace(/[|`\\*[\]<>&~#]|(?<![a-z\d])_|_(?![a-z\d])/gi, escaped),
    )
    .replace(/^[-+](?=[ -]|$)|(?<=^\d+)[.)](?= |$)/, "\\$&");
}

function escaped(sign: string): string {
  // As entities, these three cannot end a table cell, start a code span or escape another character.
  return "|`\\".includes(sign) ? `&#${sign.charCodeAt(0)};` : `\\${sign}`;
}

function fenced(text: string): string {
  // GitHub's parser counts a fence only up to 255 backticks, so a longer run in the text would close any fence.
  const content = text.replace(/`{40}(?=`)/g, "$& ");
  const longest = (content.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}text\n${content}\n${fence}`;
}
