import type { Spool } from "../../lib/io/spool";
import { pacer } from "../../lib/pace";
import { joinParts } from "../../lib/text";
import type { JobContext } from "../jobs/job";
import { findRows, matchAttempt, ROW_MATCHES, wantedReferences } from "../query/search";
import type { Term } from "../query/terms";
import { attemptIdAt, rolloutAt } from "../rollouts/attempts";
import type { AttemptSummary, Rollout, RolloutSummary, Turn } from "../rollouts/model";
import { branchEnds, scoreOf } from "./candidates";
import type { Fields } from "./datasets";
import { type ExportedRun, hasRollout, rowsOfAttempt } from "./exported-run";
import { type ExportFiles, suffixOf } from "./files";
import type { Ledger } from "./ledger";
import { type Cleaning, Conversation, turnsUpTo } from "./messages";
import type { ExportOptions } from "./options";
import { TableColumns } from "./table-columns";
import { openTableFiles } from "./table-files";
import { MAYBE } from "../query/rows";

/** One row per matching rollout. Rows are encoded as they are built, so none stays in memory. */
export async function makeTable(
  runs: ExportedRun[],
  terms: Term[],
  options: ExportOptions,
  ledger: Ledger,
  spool: Spool | null,
  { signal, progress }: JobContext,
): Promise<ExportFiles> {
  const { minScore = -Infinity, include = [], text = false } = options;
  const { accounts, redactor } = ledger;
  const pace = pacer(signal);
  const withReferences = include.includes("references");
  const found: Uint8Array[] = [];
  for (const { run } of runs) found.push(await findRows(run, terms, signal, { withReferences }));
  const columns = new TableColumns(runs, partsOf(runs, found, minScore), text);
  const files = await openTableFiles(suffixOf(options), columns.all, spool, pace);
  for (const [at, exported] of runs.entries()) {
    const { table, rows } = exported;
    const matches = found[at] as Uint8Array;
    const references = wantedReferences(exported.run, table, terms, withReferences);
    for (const [done, start] of rows.entries()) {
      await pace();
      if (done % 1000 === 0)
        progress({ message: "Exporting", fraction: (at + done / rows.length) / runs.length });
      const own = rowsOfAttempt(table, start);
      accounts.rollouts.unmatched += own.filter(
        (row) => matches[row] !== ROW_MATCHES && hasRollout(table, row),
      ).length;
      if (own.every((row) => matches[row] === 0)) continue;
      if (!hasRollout(table, start)) accounts.excludeRollout("no-agent");
      const { attempt, rollouts } = await readMatch(exported, terms, matches, start, {
        text,
        references: references?.[start] === MAYBE,
      });
      for (const rollout of rollouts) {
        if (rollout.role === "reference" && !withReferences) accounts.excludeRollout("references");
        else if ((scoreOf(rollout) ?? -Infinity) < minScore) accounts.excludeRollout("low-score");
        else {
          const fields = ledger.clean(columns.rowOf(exported, attempt, rollout));
          if (text) Object.assign(fields, textCells(rollout as Rollout, { redactor, include }));
          ledger.countSecrets();
          files.add(fields, ledger.addRow({ run: at, row: start }, JSON.stringify(fields)));
          accounts.rollouts.exported++;
        }
      }
    }
  }
  return files.finish();
}

/** The files are read only for what the table lacks: text and references. */
async function readMatch(
  { run, table }: ExportedRun,
  terms: Term[],
  matches: Uint8Array,
  start: number,
  needs: { text: boolean; references: boolean },
): Promise<{ attempt: AttemptSummary; rollouts: RolloutSummary[] }> {
  if (needs.references) {
    const attempt = await run.readAttempt(attemptIdAt(table, start));
    return { attempt, rollouts: matchAttempt(run, terms, attempt).rollouts };
  }
  const attempt = needs.text ? await run.readAttempt(attemptIdAt(table, start)) : run.attemptAt(start);
  const listed = attempt.rollouts.slice(0, rowsOfAttempt(table, start).length);
  return { attempt, rollouts: listed.filter((_, at) => matches[start + at] === ROW_MATCHES) };
}

/** The reward parts and metrics of the rollouts to be exported, in order of first use. */
function partsOf(runs: ExportedRun[], found: Uint8Array[], minScore: number): string[] {
  const names = new Set<string>();
  for (const [at, { table, rows }] of runs.entries()) {
    const missing = new Set(table.partNames().filter((name) => !names.has(name)));
    for (const start of rows) {
      if (missing.size === 0) break;
      for (const row of rowsOfAttempt(table, start)) {
        if (found[at]?.[row] !== ROW_MATCHES) continue;
        const added = Object.keys(table.set("parts", row)).filter((name) => missing.has(name));
        if (added.length === 0 || (scoreOf(rolloutAt(table, row)) ?? -Infinity) < minScore) continue;
        for (const name of added) if (missing.delete(name)) names.add(name);
      }
    }
  }
  return [...names];
}

/** A rollout's longest branch as three cells. The reply runs from the model's first turn to the end. */
function textCells(rollout: Rollout, cleaning: Cleaning): Fields {
  const turns = branchEnds(rollout)
    .map((end) => turnsUpTo(rollout, end).map((at) => rollout.turns[at] as Turn))
    .reduce((longest, path) => (path.length >= longest.length ? path : longest), []);
  const firstReply = turns.findIndex(({ origin }) => origin === "model");
  const replies = firstReply < 0 ? [] : turns.slice(firstReply);
  const conversation = new Conversation(rollout, cleaning);
  const clean = (text: string): string => conversation.clean(text);
  return {
    prompt: transcript(turns.slice(0, turns.length - replies.length), clean),
    reasoning:
      joinParts(
        replies.map((turn) => turn.reasoning && clean(turn.reasoning)),
        "\n\n",
      ) || null,
    reply: transcript(replies, clean),
  };
}

/** A single turn is just its text. With several, each is preceded by its role. */
function transcript(turns: Turn[], clean: (text: string) => string): string | null {
  const texts = turns.map(({ role, text, toolCalls = [] }) => {
    const calls = toolCalls.map(
      (call) => `${clean(call.name)}(${clean(call.exactArguments ?? call.arguments)})`,
    );
    return joinParts([turns.length > 1 && `[${role}]`, clean(text), ...calls], "\n");
  });
  return turns.length === 0 ? null : texts.join("\n\n");
}
