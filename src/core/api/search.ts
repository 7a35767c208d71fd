import * as z from "zod";
import { UsageError } from "../../lib/errors";
import { sum } from "../../lib/stats/basic";
import { oneLine, sliceWhole } from "../../lib/text";
import type { JobContext } from "../jobs/job";
import { checkQuery, unsearchedIn } from "../query/caveats";
import { type Found, foundIn } from "../query/found";
import { parseQuery } from "../query/query";
import { attemptsWith, findRows, matchAttempt, searchRun } from "../query/search";
import type { Term } from "../query/terms";
import type { Attempt } from "../rollouts/model";
import type { OpenRun } from "../rollouts/open-run";
import { redactAttempt } from "../rollouts/redacted";
import { gapsOf, openRuns } from "../sources/open-runs";
import { labelsInput, LazyList, operation, runsInput } from "./operation";

const QUERY_LANGUAGE = `Every term must match the same rollout.
Text: word, "a phrase" (case-insensitive), /regex/i. Alone, these search everything, prompts and tool output included. Limit them with said: (all that the model wrote), reasoning:, reply:, command:, observation:, prompt: or judge:, as in said:"skip the tests".
Numbers, with < <= > >= = !=: score, step, turns, tokens, advantage, reply.length, reply.repetition, calls.TOOL, runs.PROGRAM, and any of the run's fields, as in acc=0.
Values: split:validation, side:NAME, flag:truncated,failed, task="ID", and any of the run's fields.
Logic: -term, a OR b, parentheses.`;

const REPLY_END = 200;

type Described = Found & { last_reply?: string };

export const search = operation({
  name: "search",
  title: "Search rollouts",
  description:
    "Finds the rollouts that match a query. Returns their `total`, and for each its `address` for read_rollout, its scores, and the matched `text`, or for a query with no text the end of its `last_reply`. " +
    "flag:failed finds infrastructure failures (sandbox, provider, harness), each with its `failure`. " +
    "Matches come in file order, so the first ones are from the earliest steps and are not a random sample: narrow with RUN@A..B or step>N. For a rate, use count.",
  input: z.object({ query: z.string().describe(QUERY_LANGUAGE), paths: runsInput, labels: labelsInput }),
  async run({ query, paths, labels }, context) {
    const terms = parseQuery(query);
    if (terms.length === 0)
      throw new UsageError("The query is empty. Pass a word, a quoted phrase, or a field such as score<0.5.");
    const runs = await openRuns(paths, context, labels);
    const caveats = checkQuery(runs, terms);
    const found: { run: OpenRun; rows: Uint32Array }[] = [];
    for (const run of runs)
      found.push({ run, rows: attemptsWith(run.table, await findRows(run, terms, context.signal)) });
    const total = sum(found.map(({ rows }) => rows.length));
    if (total === 0) caveats.push(...unsearchedIn(runs, terms));
    const matchAt = (index: number): Promise<Described | null> => {
      let rest = index;
      for (const { run, rows } of found) {
        if (rest < rows.length) return describeMatch(run, rows[rest] as number, terms, context);
        rest -= rows.length;
      }
      return Promise.resolve(null);
    };
    return {
      // 0 would mislead if the runs do not record the queried field.
      total: total === 0 && caveats.some(({ kind }) => kind === "unrecorded") ? null : total,
      searched: sum(runs.map(({ table }) => table.attemptStarts.length)),
      matches: new LazyList(total, matchAt),
      notes: [
        ...[...gapsOf(runs), ...caveats].map(({ message }) => message),
        ...new Set(runs.flatMap(({ marks }) => marks?.problem ?? [])),
      ],
    };
  },
  layout: { lists: ["matches"], pageSize: 10, redundant: ["file", "line", "attempt"] },
});

async function describeMatch(
  run: OpenRun,
  row: number,
  terms: Term[],
  { signal, redactor }: JobContext,
): Promise<Described | null> {
  for await (const match of searchRun(run, terms, signal, { only: [row] })) {
    const readAttempt = async (): Promise<Attempt> => {
      const attempt = await run.readAttempt(match.attempt.id, "text");
      return redactor ? redactAttempt(attempt, redactor) : attempt;
    };
    if (match.hits.length === 0) {
      const [first] = foundIn(run, match);
      return first ? { ...first, last_reply: lastReply(await readAttempt(), first.rollouts?.[0]?.id) } : null;
    }
    // Matching uses the original text, so that the total is right. Only the snippet comes from the redacted text.
    const hits = redactor ? matchAttempt(run, terms, await readAttempt()).hits : match.hits;
    const [first] = foundIn(run, { ...match, hits });
    return first && hits.length === 0
      ? { ...first, text: "[The match is in a secret, which is redacted.]" }
      : (first ?? null);
  }
  return null;
}

/**
 * The end of the last reply, so that an agent can see what a page of failures has in common without reading each one.
 */
function lastReply({ rollouts }: Attempt, rolloutId: string | undefined): string | undefined {
  const turn = rollouts
    .find(({ id }) => id === rolloutId)
    ?.turns.findLast(({ origin }) => origin === "model");
  if (!turn) return undefined;
  const calls = (turn.toolCalls ?? []).map((call) => `${call.name} ${call.arguments}`);
  const text = oneLine([turn.text, ...calls].join(" "));
  return text.length > REPLY_END ? `…${sliceWhole(text, text.length - REPLY_END, text.length)}` : text;
}
