import { countWhere, groupBy, isPresent, uniqueBy } from "../../lib/collections";
import { joinParts } from "../../lib/text";
import { difference, reward } from "../rollouts/attempt-list";
import type { AttemptSummary } from "../rollouts/model";
import type { OpenRun } from "../rollouts/open-run";
import type { RunOverview } from "../rollouts/run";
import { points, runName } from "../rollouts/wording";
import { termFor } from "../search/query";
import { judgeSlices, type Scored, type Slice } from "./cells";
import { type ChecklistDigest, checklistsOf } from "./checklists";
import type { HistoryPoint, Subject, WeakSpots } from "./views";

interface Row extends Scored {
  run: OpenRun;
  pool: Label;
  attempt: AttemptSummary;
  checklist: ChecklistDigest | undefined;
}

interface Label {
  name: string;
  filter: string;
}

const LISTED_QUESTIONS = 30;

/** One table for each group of runs that may be pooled, duels first. */
export async function findWeakSpots(
  runs: OpenRun[],
  subject: Subject | null,
  signal: AbortSignal,
): Promise<WeakSpots[]> {
  const king = subject?.side === "king" ? subject.name : null;
  const chosen = runs.filter(
    (run) => !subject || namesOf(run)[subject.side]?.toLowerCase() === subject.name.toLowerCase(),
  );
  const tables: WeakSpots[] = [];
  const all: Row[] = [];
  for (const run of chosen)
    for (const row of rowsOf(run, measureOf(run, king), await checklistsOf(run, signal))) all.push(row);
  const pools = groupBy(all, ({ pool }) => pool.filter);
  for (const rows of pools.values()) {
    const [first] = rows;
    if (!first) continue;
    const [{ name, filter }, measure] = [first.pool, measureOf(first.run, king)];
    const scope = joinParts(
      [
        (runs.length > 1 || pools.size > 1) && filter,
        subject && termFor(king === null ? "run" : "king", subject.name),
        measure !== "reward" && "-flag:unscored",
      ],
      " ",
    );
    const challengers = new Set(
      [...new Set(rows.map(({ run }) => run))].map((run) => namesOf(run).challenger),
    ).size;
    tables.push({
      title: joinParts([
        subject?.name,
        name,
        challengers > 1 && measure === "difference" && `${challengers} challengers pooled`,
      ]),
      measure,
      runs: new Set(rows.map(({ run }) => run)).size,
      ...judgeSlices(rows, slicesOf(rows, measure), scope),
      bothFail: failedByBoth(rows, scope),
    });
  }
  return tables.sort((one, other) => Number(one.measure === "reward") - Number(other.measure === "reward"));
}

/** Null for what is no scored duel. */
export function namesOf({ reader }: OpenRun): Record<Subject["side"], string | null> {
  const { name, opponent, episodes } = reader.overview().card;
  const isScoredDuel = !episodes && reader.attempts().some((attempt) => difference(attempt) !== null);
  return isScoredDuel ? { challenger: name, king: opponent } : { challenger: null, king: null };
}

/** Scores of different eras never share a table, and those of an unknown one are pooled with nothing. */
function poolOf({ card, duel }: RunOverview, { fields: { env } }: AttemptSummary): Label {
  if (duel?.era) return { name: `${duel.era} era`, filter: termFor("era", duel.era) };
  const inEnvironment = env !== undefined && termFor("env", env);
  if (env === undefined || card.model === null)
    return {
      name: joinParts([runName(card), env]),
      filter: joinParts([termFor("run", card.id), inEnvironment], " "),
    };
  return {
    name: joinParts([env, card.model]),
    filter: joinParts([inEnvironment, termFor("model", card.model)], " "),
  };
}

function measureOf({ reader }: OpenRun, king: string | null): WeakSpots["measure"] {
  return reader.overview().card.episodes ? "reward" : king === null ? "difference" : "king";
}

function valueOf(measure: WeakSpots["measure"], score: number, king: number | null): number {
  return measure === "reward" ? score : measure === "king" ? (king ?? 0) : score - (king ?? 0);
}

function rowsOf(
  run: OpenRun,
  measure: WeakSpots["measure"],
  checklists: Map<string, ChecklistDigest>,
): Row[] {
  const overview = run.reader.overview();
  return run.attempts().flatMap((attempt) => {
    const [score = null, king = null] =
      measure === "reward" ? [reward(attempt)] : attempt.rollouts.map((rollout) => rollout.score);
    if (score === null || (measure !== "reward" && king === null)) return [];
    // A task that two runs share is one cluster.
    return {
      run,
      pool: poolOf(overview, attempt),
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
  const keyOf = ({ text }: { text: string }): string => text.trim().toLowerCase();
  const asked = rows.filter(wasJudged).flatMap(({ checklist }) =>
    // A checklist can ask one question several times, which is still one sample.
    [...groupBy(checklist?.questions ?? [], keyOf).values()].map((own) => ({
      text: own[0]?.text ?? "",
      bothFail: own.every(({ bothFail }) => bothFail),
    })),
  );
  return [...groupBy(asked, keyOf).values()]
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
