import { stat } from "node:fs/promises";
import type { OpenRun } from "../core/rollouts/open-run";
import type { Gap } from "../core/rollouts/overview";
import type { LocatedRun } from "../core/rollouts/run";
import { locateRuns } from "../core/sources/locate";
import type { Found } from "../core/query/found";
import { listLinesWith, singlePhrase } from "../core/query/phrase";
import { parseQuery } from "../core/query/query";
import type { Term } from "../core/query/terms";
import type { UnknownTerm } from "../core/query/unknown-terms";
import { getOrAdd } from "../lib/collections";
import { UsageError } from "../lib/errors";
import { displayPath } from "../lib/paths";
import { sum } from "../lib/stats/basic";
import { joinParts, oneLine, plural, printable } from "../lib/text";
import { reportGaps } from "./gaps";
import { safeJson, type Terminal } from "./terminal";

// The fast single-phrase search only notices truncated lines, and invalid lines that contain the phrase. Below this
// size, validating every line as well costs almost nothing.
const FULLY_CHECKED_BYTES = 5_000_000;

export async function search(
  terminal: Terminal,
  query: string,
  paths: string[],
  { labels, json }: { labels?: string[]; json?: boolean },
): Promise<void> {
  const terms = parseQuery(query);
  if (terms.length === 0)
    throw new UsageError("The query is empty. Pass a word, a quoted phrase, or a field such as 'score<0.5'.");
  const { signal } = terminal.jobContext();
  const runs = await locateRuns(paths, signal);
  let count = 0;
  let pending = "";
  const flush = (): void => {
    if (pending !== "") terminal.write("stdout", pending);
    pending = "";
  };
  const shownPaths = new Map<string, string>();
  const describe = ({ address, task, rollouts, text, failure }: Found): string => {
    const place = `${printable(address).replaceAll("\n", " ")}: `;
    // A snippet is already a single line, and there may be very many, so skip `oneLine`.
    if (!rollouts) return place + printable(text ?? "");
    const sides = rollouts.map(({ side, score }) => joinParts([side, score?.toFixed(3)], " ")).join(", ");
    return place + oneLine(joinParts([task, sides, text ?? failure]));
  };
  const report = (found: Found): void => {
    // Matches that come in a burst go out in one write.
    if (pending === "") setImmediate(flush);
    count++;
    pending += `${json ? safeJson(found) : describe(found)}\n`;
  };
  const phrase = labels ? null : singlePhrase(terms, runs);
  let caveats: UnknownTerm[] = [];
  let gaps: Gap[];
  if (phrase) {
    const onMatch = (file: string, line: number, text: string): void => {
      const address = `${getOrAdd(shownPaths, file, () => displayPath(file))}:${line}`;
      report({ file, line, text, address });
    };
    gaps = await listLinesWith(phrase, runs, signal, onMatch);
    if (await isSmall(runs)) gaps = await indexedGaps(runs, signal);
  } else
    ({ caveats, gaps } = await searchIndexed(runs, terms, signal, report, async (opened) =>
      (await import("./labels")).joinLabels(terminal, opened, labels, signal),
    ));
  flush();
  reportGaps(terminal, gaps);
  for (const { message } of caveats) terminal.note(message);
  // "0 matches" would mislead if the runs do not record the queried field.
  if (count > 0 || caveats.every(({ kind }) => kind !== "unrecorded"))
    terminal.note(`${plural(count, "match", "matches")} in ${plural(runs.length, "run")}.`);
}

async function isSmall(runs: LocatedRun[]): Promise<boolean> {
  const sizes = await Promise.all(
    runs.flatMap(({ records }) => records).map(async ({ file }) => (await stat(file)).size),
  );
  return sum(sizes) < FULLY_CHECKED_BYTES;
}

async function indexedGaps(runs: LocatedRun[], signal: AbortSignal): Promise<Gap[]> {
  const gaps: Gap[] = [];
  for (const run of runs) {
    const reader = await run.open(signal);
    await reader.index();
    gaps.push(...reader.gaps());
  }
  return gaps;
}

async function searchIndexed(
  runs: LocatedRun[],
  terms: Term[],
  signal: AbortSignal,
  report: (found: Found) => void,
  joinLabels: (opened: OpenRun[]) => Promise<void>,
): Promise<{ caveats: UnknownTerm[]; gaps: Gap[] }> {
  const [{ OpenRun }, { gapsOf }, { searchRun }, { checkQuery, unsearchedIn }, { foundIn }] =
    await Promise.all([
      import("../core/rollouts/open-run"),
      import("../core/sources/open-runs"),
      import("../core/query/search"),
      import("../core/query/caveats"),
      import("../core/query/found"),
    ]);
  const opened: OpenRun[] = [];
  for (const located of runs) opened.push(await OpenRun.read(located, signal));
  OpenRun.disambiguateNames(opened);
  await joinLabels(opened);
  const caveats = checkQuery(opened, terms);
  let hasMatch = false;
  for (const run of opened) {
    for await (const match of searchRun(run, terms, signal)) {
      hasMatch = true;
      foundIn(run, match).forEach(report);
    }
  }
  if (!hasMatch) caveats.push(...unsearchedIn(opened, terms));
  const unreadMarks = new Set(opened.flatMap(({ marks }) => marks?.problem ?? []));
  return {
    caveats,
    gaps: [...gapsOf(opened), ...Array.from(unreadMarks, (message) => ({ message, isCutShort: false }))],
  };
}
