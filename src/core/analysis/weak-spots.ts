import { countWhere, groupBy, isPresent, uniqueBy } from "../../lib/collections";
import { joinParts } from "../../lib/text";
import { reward } from "../rollouts/attempt-list";
import type { AttemptSummary } from "../rollouts/model";
import type { OpenRun } from "../rollouts/open-run";
import { points, runName } from "../rollouts/wording";
import { termFor } from "../search/query";
import { judgeSlices, type Scored, type Slice } from "./cells";
import { type ChecklistDigest, checklistsOf } from "./checklists";
import type { HistoryPoint, WeakSpots } from "./views";

interface Row extends Scored {
  attempt: AttemptSummary;
  checklist: ChecklistDigest | undefined;
}

interface Label {
  name: string;
  filter: string;
}

const LISTED_QUESTIONS = 30;

/** One table for each group of runs that may be pooled. With `king`, of that king's own scores in its duels. */
export async function findWeakSpots(
  runs: OpenRun[],
  king: string | null,
  signal: AbortSignal,
): Promise<WeakSpots[]> {
  const chosen = runs.filter(
    ({ reader }) => king === null || reader.overview().card.opponent?.toLowerCase() === king.toLowerCase(),
  );
  const tables: WeakSpots[] = [];
  for (const own of groupBy(chosen, (run) => poolOf(run).filter).values()) {
    const [first] = own;
    if (!first) continue;
    const measure = first.reader.overview().card.episodes ? "reward" : king === null ? "difference" : "king";
    const rows: Row[] = [];
    for (const run of own) rows.push(...rowsOf(run, measure, await checklistsOf(run, signal)));
    if (rows.length === 0) continue;
    const { name, filter } = poolOf(first);
    const scope = joinParts(
      [
        runs.length > 1 && filter,
        king !== null && termFor("king", king),
        measure !== "reward" && "-flag:unscored",
      ],
      " ",
    );
    tables.push({
      title: joinParts([king, name]),
      measure,
      runs: own.length,
      ...judgeSlices(rows, slicesOf(rows, measure), scope),
      bothFail: failedByBoth(rows, scope),
    });
  }
  return tables;
}

/** Scores of different eras never share a table, and those of an unknown one are pooled with nothing. */
function poolOf({ reader }: OpenRun): Label {
  const { card, duel } = reader.overview();
  if (duel?.era) return { name: `${duel.era} era`, filter: termFor("era", duel.era) };
  const { environment = null } = card.episodes ?? {};
  if (environment === null || card.model === null)
    return { name: runName(card), filter: termFor("run", card.id) };
  return {
    name: joinParts([environment, card.model]),
    filter: `${termFor("env", environment)} ${termFor("model", card.model)}`,
  };
}

function valueOf(measure: WeakSpots["measure"], score: number, king: number | null): number {
  return measure === "reward" ? score : measure === "king" ? (king ?? 0) : score - (king ?? 0);
}

function rowsOf(
  run: OpenRun,
  measure: WeakSpots["measure"],
  checklists: Map<string, ChecklistDigest>,
): Row[] {
  return run.attempts().flatMap((attempt) => {
    const [score = null, king = null] =
      measure === "reward" ? [reward(attempt)] : attempt.rollouts.map((rollout) => rollout.score);
    if (score === null || (measure !== "reward" && king === null)) return [];
    // A task that two runs share is one cluster.
    return {
      attempt,
      checklist: checklists.get(attempt.id),
      cluster: attempt.taskKey,
      score,
      king,
      share: 1,
      value: valueOf(measure, score, king),
    };
  });
}

function slicesOf(rows: Row[], measure: WeakSpots["measure"]): Slice[] {
  const slice = (by: string, labelsOf: (attempt: AttemptSummary) => Label[]): Slice => {
    const labelled = rows.map((row) => ({ row, labels: labelsOf(row.attempt) }));
    const labels = uniqueBy(
      labelled.flatMap((one) => one.labels),
      ({ name }) => name,
    ).sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
    const rowsWhere = (name: string, isInside: boolean): Row[] =>
      labelled
        .filter((one) => one.labels.some((label) => label.name === name) === isInside)
        .map(({ row }) => row);
    return {
      by,
      cells: labels.map((label) => ({
        ...label,
        inside: rowsWhere(label.name, true),
        outside: rowsWhere(label.name, false),
      })),
    };
  };
  const field =
    (name: string) =>
    (attempt: AttemptSummary): Label[] =>
      attempt.fields[name]
        ? [{ name: attempt.fields[name], filter: termFor(name, attempt.fields[name]) }]
        : [];
  const subject = ({ rollouts }: AttemptSummary): AttemptSummary["rollouts"][number] | undefined =>
    measure === "king" ? rollouts[1] : rollouts.find(({ role }) => role === "policy");
  return [
    slice("source", field("source")),
    slice("phase", field("phase")),
    tagSlice(rows, measure),
    slice("stop condition", field("stop")),
    slice("flag", ({ rollouts }) =>
      rollouts.flatMap(({ side, flags }) =>
        flags.map(({ name }) => ({
          name: `${side} ${name}`,
          filter: `${termFor("side", side)} ${termFor("flag", name)}`,
        })),
      ),
    ),
    slice("length", (attempt) => {
      const { side = "", replies } = subject(attempt) ?? {};
      if (replies === undefined) return [];
      const most = replies === 0 ? 0 : 2 ** Math.ceil(Math.log2(replies));
      const least = most <= 2 ? most : most / 2 + 1;
      const name = `${side}, ${least === most ? most : `${least} to ${most}`} ${most === 1 ? "reply" : "replies"}`;
      return [{ name, filter: `${termFor("side", side)} turns>=${least} turns<=${most}` }];
    }),
  ];
}

function tagSlice(rows: Row[], measure: WeakSpots["measure"]): Slice {
  const parts = rows.flatMap(({ cluster, checklist }) =>
    (checklist?.tags ?? []).map(({ tag, share, challenger: score, king }) => ({
      tag,
      cluster,
      share,
      score,
      king,
      value: valueOf(measure, score, king),
    })),
  );
  const cells = [...groupBy(parts, ({ tag }) => tag)].map(([name, inside]) => ({
    name,
    filter: termFor("tag", name),
    inside,
    outside: parts.filter(({ tag }) => tag !== name),
  }));
  return { by: "question tag", cells: cells.sort((one, other) => one.name.localeCompare(other.name)) };
}

/** By their text, since q_01 is another question in every checklist. A rollout that was not judged failed none. */
function failedByBoth(rows: Row[], scope: string): WeakSpots["bothFail"] {
  const wasJudged = ({ attempt }: Row): boolean =>
    attempt.rollouts.every(({ flags }) =>
      flags.every(({ name }) => !/^(looped|truncated|abandoned|corrupted)$/.test(name)),
    );
  const asked = rows.filter(wasJudged).flatMap(({ checklist }) => checklist?.questions ?? []);
  return [...groupBy(asked, ({ text }) => text.trim().toLowerCase()).values()]
    .map((own) => ({
      text: own[0]?.text.trim() ?? "",
      failed: countWhere(own, ({ bothFail }) => bothFail),
      asked: own.length,
    }))
    .filter(({ failed, text }) => failed > 0 && text !== "")
    .sort((one, other) => other.failed - one.failed || one.asked - other.asked)
    .slice(0, LISTED_QUESTIONS)
    .map((question) => ({ ...question, filter: `${scope} ${termFor("question", question.text)}` }));
}

/** The duels that have a time and a margin, oldest first. */
export function historyOf(runs: OpenRun[]): HistoryPoint[] {
  const duels = runs
    .map(({ reader }) => reader.overview())
    .flatMap(({ card: { time, margin, ...card }, duel }) =>
      time === null || margin === null ? [] : { ...card, time, margin, era: duel?.era },
    )
    .sort((one, other) => Date.parse(one.time) - Date.parse(other.time));
  return duels.map(({ id, name, opponent: king, time, margin, bar, outcome, era }, at) => {
    const before = duels.slice(0, at);
    const isNew = <Value>(now: Value | null | undefined, earlier: (Value | null | undefined)[]): boolean =>
      isPresent(now) && (earlier.findLast(isPresent) ?? now) !== now;
    const changes = [
      isNew(
        era,
        before.map((one) => one.era),
      ) && `${era ?? ""} era`,
      isNew(
        bar,
        before.map((one) => one.bar),
      ) && `bar ${points(bar)}`,
    ];
    return { id, name, king, time, margin, bar, outcome, change: joinParts(changes, ", ") || null };
  });
}
