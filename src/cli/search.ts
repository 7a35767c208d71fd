import { locateRuns } from "../core/rollouts/sources";
import { findPhrase } from "../core/search/phrase";
import { parseQuery } from "../core/search/query";
import { getOrAdd } from "../lib/collections";
import { UsageError } from "../lib/errors";
import { joinParts, oneLine, plural } from "../lib/text";
import { displayPath, safeJson, type Terminal } from "./terminal";

interface Found {
  file: string;
  line: number;
  text: string | null;
  /** Not for a lone phrase, whose search reads no scores. */
  task?: string;
  rollouts?: { side: string; score: number | null }[];
}

export async function search(
  terminal: Terminal,
  query: string,
  paths: string[],
  { json }: { json?: boolean },
): Promise<void> {
  const terms = parseQuery(query);
  const [only, second] = terms;
  if (!only)
    throw new UsageError(
      "The query is empty. Give a word, a phrase in quotation marks, or a field such as score<0.5.",
    );
  const [{ signal }, runs] = [terminal.jobContext(), await locateRuns(paths)];
  let [count, pending] = [0, ""];
  const flush = (): void => {
    if (pending !== "") terminal.write("stdout", pending);
    pending = "";
  };
  const shownPaths = new Map<string, string>();
  const shown = (file: string): string => getOrAdd(shownPaths, file, () => displayPath(file));
  const report = (found: Found): void => {
    const sides = found.rollouts
      ?.map(({ side, score }) => joinParts([side, score?.toFixed(3)], " "))
      .join(", ");
    // Matches that come in a burst go out in one write.
    if (pending === "") setImmediate(flush);
    count++;
    pending += `${json ? safeJson(found) : oneLine(`${shown(found.file)}:${found.line}: ${joinParts([found.task, sides, found.text])}`)}\n`;
  };
  const isLonePhrase = !second && only.kind === "text" && only.scope === null && !only.isNegated;
  if (isLonePhrase) {
    const sources = runs.flatMap(({ texts }) => texts);
    await findPhrase(sources, only, signal, (file, line, text) => report({ file, line, text }));
  }
  for (const located of isLonePhrase ? [] : runs) {
    const [{ OpenRun }, { searchRun }] = await Promise.all([
      import("../core/rollouts/open-run"),
      import("../core/search/search"),
    ]);
    const run = await (await OpenRun.open(located, signal)).index();
    if (run.marksProblem !== null) terminal.note(run.marksProblem);
    for await (const { attempt, rollouts, hits } of searchRun(run, terms, signal)) {
      const { places, task } = attempt;
      for (const name of new Set(
        hits.length > 0 ? hits.map(({ place }) => place) : (["rollouts"] as const),
      )) {
        const { file = "", line = 0 } = places[name] ?? places.scores ?? {};
        const text = hits.find(({ place }) => place === name)?.snippet ?? null;
        report({ file, line, text, task, rollouts: rollouts.map(({ side, score }) => ({ side, score })) });
      }
    }
  }
  flush();
  terminal.note(`${plural(count, "match", "matches")} in ${plural(runs.length, "run")}.`);
}
