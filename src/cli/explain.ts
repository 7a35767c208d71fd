import { explain } from "../core/explain/explain";
import { explanationJson } from "../core/explain/json";
import type { Behaviour, Example, Excursion, Explanation, SideView } from "../core/explain/model";
import { openSubject } from "../core/explain/open-subject";
import { TooFewStepsError } from "../core/explain/subject";
import { describeEarnings, describeFollowUp, describeMove, titleOf } from "../core/explain/wording";
import type { Split } from "../core/rollouts/log-hints";
import { parseAddress } from "../core/sources/locate";
import { formatMapping, givenMapping } from "../core/sources/mapped/mapping";
import { gapsOf } from "../core/sources/open-runs";
import { commandLine } from "../lib/command-line";
import { UserError } from "../lib/errors";
import { capitalized, joinParts, oneLine, printable } from "../lib/text";
import { reportGaps } from "./gaps";
import type { ReportRequest } from "./report-option";
import type { Terminal } from "./terminal";

export interface ExplainFlags {
  filter?: string;
  labels?: string[];
  split?: Split;
  json?: boolean;
  report?: ReportRequest;
}

export async function explainRuns(
  terminal: Terminal,
  paths: string[],
  { json, report, ...flags }: ExplainFlags,
): Promise<void> {
  const context = terminal.jobContext();
  const subject = await openSubject({ paths, ...flags }, context).catch((error: unknown) => {
    if (!(error instanceof TooFewStepsError)) throw error;
    throw new UserError(
      `${error.problem} Pass two runs, or add --filter 'score<0.5' to compare its matches with the rest.`,
    );
  });
  const gaps = reportGaps(terminal, gapsOf([...new Set([subject.before.run, subject.after.run])]));
  const explanation = await explain(subject, context);
  if (report)
    await (await import("./write-report")).reportExplanation(terminal, report, explanation, subject);
  if (json)
    return terminal.printJson(explanationJson({ ...explanation, notes: [...gaps, ...explanation.notes] }));
  const { summary, excursion, after } = explanation;
  for (const sentence of summary) {
    terminal.print(oneLine(sentence));
    if (excursion && sentence.includes(describeFollowUp(excursion)))
      terminal.print(`  ${printable(followUpCommand(paths[0] ?? "", excursion, after))}`);
  }
  for (const [at, behaviour] of explanation.behaviours.entries())
    printBehaviour(terminal, at + 1, behaviour, explanation);
  if (explanation.notes.length > 0) terminal.print();
  for (const note of explanation.notes) terminal.print(oneLine(note));
}

/** The command that compares a dip or a peak with the steps before it, in the same split and environment. */
function followUpCommand(given: string, { earlier, steps }: Excursion, { split, env }: SideView): string {
  const address = parseAddress(given);
  // The largest environment of a range of steps need not be the largest of the whole run.
  const section = address.section ?? (address.steps && env);
  const run = joinParts([address.path.replace(/^(?=-|~\/)/, "./"), section], "@");
  const ranges = [earlier, steps].map(({ from, to }) => `${run}@${from}..${to}`);
  const mapping = givenMapping();
  return commandLine([
    ...["rollscope", "explain", ...ranges],
    ...(split === "validation" ? ["--split", split] : []),
    ...(mapping ? ["--map", formatMapping(mapping)] : []),
  ]);
}

function printBehaviour(
  terminal: Terminal,
  number: number,
  behaviour: Behaviour,
  { kind, parts }: Explanation,
): void {
  const { detail, warning, alongside, query, examples, curve } = behaviour;
  const earnings = describeEarnings(behaviour, parts);
  terminal.print(`\n${number}. ${oneLine(titleOf(behaviour))}`);
  const lines = [
    curve.length > 2 && sparkline(curve.map(({ share }) => share)),
    capitalized(describeMove(behaviour, kind)) + (detail ? ` (${detail})` : ""),
    earnings && capitalized(earnings) + (warning ? `, while ${warning}` : ""),
    alongside.length > 0 && `Comes with: ${alongside.join("; ")}`,
    `Query: ${query}`,
    ...examples.map(describeExample),
  ];
  for (const line of lines) if (line) terminal.print(`   ${oneLine(line)}`);
}

function describeExample({ address, length, excerpt: { lead, marked, tail } }: Example): string {
  return `${address}: ${lead}${marked && `«${marked}»`}${tail}${length === null ? "" : ` (${length})`}`;
}

function sparkline(shares: number[]): string {
  const top = Math.max(...shares) || 1;
  return shares.map((share) => "▁▂▃▄▅▆▇█"[Math.round((7 * share) / top)]).join("");
}
