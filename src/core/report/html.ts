import { commandLine } from "../../lib/command-line";
import { createHash } from "node:crypto";
import type { Fact } from "../rollouts/report";
import { STYLE } from "./html-style";
import { describeOmitted, numericColumns, REDACTION_NOTICE } from "./layout";
import { Markup, markup } from "./markup";
import type { Block, Passage, ReportDocument, Table, Transcript } from "./model";
import { chartFigure } from "./svg-charts";

// Longer text starts collapsed, so that the report can be skimmed.
const SHORT_TRANSCRIPT = 4000;
const SHORT_CONTEXT = 800;

/** A self-contained file with no scripts or external resources. Its CSP allows only the inline style sheet. */
export function renderHtml({ title, blocks, command }: ReportDocument): string {
  const hash = createHash("sha256").update(STYLE).digest("base64");
  return markup`<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<main>
<h1>${title}</h1>
${blocks.map((block) => markup`${blockMarkup(block)}\n`)}</main>
<footer><p>Made by Rollscope with this command. ${REDACTION_NOTICE}</p><pre>${commandLine(command)}</pre></footer>
</body>
</html>
`.source;
}

function blockMarkup(block: Block): Markup {
  switch (block.kind) {
    case "heading":
      return markup`<h${block.level}>${block.text}</h${block.level}>`;
    case "text":
      return block.tone ? markup`<p class="${block.tone}">${block.text}</p>` : markup`<p>${block.text}</p>`;
    case "facts":
      return factsMarkup(block.facts);
    case "table":
      return tableMarkup(block);
    case "chart":
      return chartFigure(block.chart);
    case "quote": {
      const { text, marked, source } = block;
      const at = marked === "" ? -1 : text.indexOf(marked);
      const passage =
        at < 0 ? text : markup`${text.slice(0, at)}<mark>${marked}</mark>${text.slice(at + marked.length)}`;
      return markup`<blockquote>${passage}<cite>${source}</cite></blockquote>`;
    }
    case "transcripts": {
      // Side-by-side transcripts are read together, so they start open or collapsed together.
      const isOpen = block.transcripts.every(isShort);
      return markup`<div class="transcripts">${block.transcripts.map((own) => transcriptMarkup(own, isOpen))}</div>`;
    }
  }
}

function factsMarkup(facts: Fact[]): Markup {
  return markup`<dl>${facts.map(({ label, value }) => markup`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`;
}

function tableMarkup(table: Table): Markup {
  const isNumeric = numericColumns(table);
  const row = (cells: string[], tag: "th" | "td"): Markup =>
    markup`<tr>${cells.map((cell, at) => {
      const name = cell === "" ? "td" : tag;
      return markup`<${name}${isNumeric[at] === true && markup` class="number"`}>${cell}</${name}>`;
    })}</tr>\n`;
  const omitted = describeOmitted(table.omitted);
  return markup`<div class="table" tabindex="0"><table><thead>${row(table.columns, "th")}</thead><tbody>${table.rows.map((cells) => row(cells, "td"))}</tbody></table></div>${omitted !== "" && markup`<p class="muted">${omitted}</p>`}`;
}

function isShort({ turns }: Transcript): boolean {
  return (
    turns.reduce((total, turn) => total + (isFolded(turn) ? 0 : turn.text.length), 0) <= SHORT_TRANSCRIPT
  );
}

function transcriptMarkup({ title, facts, note, turns }: Transcript, isOpen: boolean): Markup {
  const passages = markup`<details${isOpen && " open"}><summary>Transcript</summary>${turns.map(passageMarkup)}</details>`;
  return markup`<article><strong>${title}</strong>${factsMarkup(facts)}${note !== "" && markup`<p class="note">${note}</p>`}${turns.length > 0 && passages}</article>`;
}

function passageMarkup(passage: Passage): Markup {
  const { speaker, text, tone } = passage;
  // Browsers drop a newline right after <pre>, so add one to protect any that the text starts with.
  const body = text !== "" && markup`<pre class="${tone}">\n${text}</pre>`;
  return isFolded(passage)
    ? markup`<details><summary class="speaker">${speaker}</summary>${body}</details>`
    : markup`<p class="speaker">${speaker}</p>${body}`;
}

function isFolded({ tone, text }: Passage): boolean {
  return tone === "context" && text.length > SHORT_CONTEXT;
}
