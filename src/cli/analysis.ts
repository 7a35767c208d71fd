import {
  cellColumns,
  cellTexts,
  describeOmitted,
  describeReversed,
  weakSpotsVerdict,
} from "../core/analysis/wording";
import { weakSpotsJson, weakSpotsOf } from "../core/api/weak-spots-json";
import type { QuestionList } from "../core/rollouts/analysis-figures";
import { gapsOf, openRuns } from "../core/sources/open-runs";
import { commandLine } from "../lib/command-line";
import { oneLine, plural, printable } from "../lib/text";
import { reportGaps } from "./gaps";
import type { Terminal } from "./terminal";

export interface AnalysisFlags {
  labels?: string[];
  king?: string;
  by?: string[];
  json?: boolean;
}

const SHOWN_ROWS = 10;

export async function weakSpots(
  terminal: Terminal,
  paths: string[],
  { king, by, labels, json }: AnalysisFlags,
): Promise<void> {
  const context = terminal.jobContext();
  const runs = await openRuns(paths, context, labels);
  const gaps = reportGaps(terminal, gapsOf(runs));
  const tables = await weakSpotsOf(runs, { king, by }, context.signal);
  if (json) return terminal.printJson(weakSpotsJson(runs, tables, gaps));
  for (const table of tables) {
    terminal.print(oneLine(`${table.title}, ${plural(table.runs, "run")}`));
    terminal.print(oneLine(weakSpotsVerdict(table)));
    if (table.suggestedField !== null)
      terminal.print(
        printable(`For slices that can be tested, pass ${commandLine(["--by", table.suggestedField])}.`),
      );
    terminal.print();
    const rows = table.slices.flatMap(({ by, cells }) =>
      cells.map((cell, at) => [at === 0 ? by : "", cell.name, ...cellTexts(table, cell)]),
    );
    terminal.printTable(
      [["", "", ...cellColumns(table)], ["all", "", ...cellTexts(table, table.overall)], ...rows],
      [2, 3],
    );
    for (const line of describeOmitted(table)) terminal.print(oneLine(line));
    for (const list of table.questions) printQuestions(terminal, list);
    terminal.print();
  }
}

function printQuestions(terminal: Terminal, { title, caveat, failed }: QuestionList): void {
  if (failed.length === 0) return;
  terminal.print(`\n${title}`);
  if (caveat !== null) terminal.print(caveat);
  terminal.printTable(
    failed
      .slice(0, SHOWN_ROWS)
      .flatMap(({ failed: count, asked, reversed, text, example }) => [
        [`${count} of ${asked}`, oneLine(text, 300) + describeReversed(reversed)],
        ...example.reasons.map(({ side, reason }) => ["", `· ${side}: ${oneLine(reason, 300)}`]),
        ["", `· in ${oneLine(example.address)}`],
      ]),
    [0],
  );
}
