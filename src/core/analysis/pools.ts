import { getOrAdd } from "../../lib/collections";
import { sum } from "../../lib/stats/basic";
import { seededRandom } from "../../lib/stats/random";
import { joinParts } from "../../lib/text";
import { termFor } from "../query/query";
import { RowsByCode, usedWords } from "../rollouts/columns";
import { runName } from "../rollouts/names";
import type { OpenRun } from "../rollouts/open-run";
import { attemptMeans } from "../rollouts/rewards";
import { ENV, SPLIT } from "../rollouts/row";
import type { Split } from "../rollouts/log-hints";
import type { Condition, Scoring } from "../rollouts/source-analysis";
import type { Subject } from "../rollouts/analysis-figures";
import { sectionsOf } from "../rollouts/steps";
import type { RolloutTable } from "../rollouts/table";
import { allAttempts, matchTasks } from "../rollouts/task-identity";
import type { Observations } from "./cells";
import { SPLIT_WORDS } from "./wording";

/** Attempts whose scores may be averaged together. */
export interface Pool {
  name: string;
  /** A query that selects this pool's attempts. */
  filter: string;
  split: Split | null;
  env: string | null;
  members: [Member, ...Member[]];
  taskCount: number;
}

/** One run's scored attempts in a pool. */
export interface Member {
  run: OpenRun;
  scoring: Scoring;
  rows: Uint32Array;
  /** Each row's task index. A task shared by two runs is one cluster. */
  tasks: Uint32Array;
  /** Whether the pool's filter also matches attempts with no score. */
  hasUnscored: boolean;
}

export function findPools(runs: OpenRun[], subject: Subject | null): Pool[] {
  const { numbers, keys } = matchTasks(runs.map(allAttempts));
  const hasTraining = runs.some(({ table }) => table.hasWords(SPLIT));
  const pools = new Map<string, Omit<Pool, "members"> & { members: Member[] }>();
  for (const [at, run] of runs.entries()) {
    const { attemptStarts: starts } = run.table;
    const scoring = run.reader.analysis?.scoringOf(run, subject) ?? rewardScoring(run);
    const { sections, codes } = sectionsOf(run.table);
    const bySection = new RowsByCode(
      starts.map((row) => codes[row] as number),
      sections.length,
    );
    for (const [section, { split }] of sections.entries()) {
      const all = bySection.of(section).map((place) => starts[place] as number);
      const rows = all.filter((row) => !Number.isNaN(scoring.values[row]));
      if (rows[0] === undefined) continue;
      const env = run.table.word(ENV, rows[0]) || null;
      const { name, filter } = labelOf(run, scoring, { split, env }, hasTraining);
      const pool = getOrAdd(pools, filter, () => ({
        name,
        filter,
        split,
        env,
        members: [],
        taskCount: keys.length,
      }));
      pool.members.push({
        run,
        scoring,
        rows,
        tasks: numbers[at] as Uint32Array,
        hasUnscored: rows.length < all.length,
      });
    }
  }
  return [...pools.values()] as Pool[];
}

/** About `size` of the pool's attempts, or all if it has no more. The choice is random, but the same each time. */
export function samplePool(pool: Pool, size: number): Pool {
  const share = size / sum(pool.members.map(({ rows }) => rows.length));
  const random = seededRandom(1);
  const members = pool.members.map((member) => ({
    ...member,
    rows: member.rows.filter(() => random() < share),
  }));
  return { ...pool, members: members as Pool["members"] };
}

/** The attempts of all the pool's members, concatenated. */
export function observationsOf({ members, taskCount }: Pool): Observations {
  const count = members.reduce((total, { rows }) => total + rows.length, 0);
  const join = <Column extends Float64Array | Uint32Array>(
    into: Column,
    columnOf: (member: Member) => Column | undefined,
  ): Column => {
    let at = 0;
    for (const member of members) {
      const column = columnOf(member);
      for (const row of member.rows) into[at++] = column?.[row] ?? NaN;
    }
    return into;
  };
  const others = Object.keys(members[0].scoring.others).map(
    (key) =>
      [key, join<Float64Array>(new Float64Array(count), ({ scoring }) => scoring.others[key])] as const,
  );
  return {
    values: join<Float64Array>(new Float64Array(count), ({ scoring }) => scoring.values),
    tasks: join<Uint32Array>(new Uint32Array(count), ({ tasks }) => tasks),
    taskCount,
    others: Object.fromEntries(others),
  };
}

export function conditionTerm({ field, value, isNegated }: Condition): string {
  return `${isNegated ? "-" : ""}${termFor(field, value)}`;
}

function hasSeveralScores(table: RolloutTable): boolean {
  if (!table.hasNumbers("follows")) return false;
  const follows = table.numbers("follows");
  const scores = table.numbers("score");
  let scored = 0;
  for (let row = 0; row < table.size; row++) {
    scored = (follows[row] === 1 ? scored : 0) + Number(!Number.isNaN(scores[row]));
    if (scored > 1) return true;
  }
  return false;
}

function rewardScoring({ table }: OpenRun): Scoring {
  return {
    figure: {
      name: "reward",
      label: "Reward",
      intervalLabel: "95% interval",
      isSigned: false,
      beside: [],
      note: hasSeveralScores(table)
        ? "A rollout with several agents counts once here, with their mean reward. The run's header counts each agent."
        : "",
    },
    values: attemptMeans(table),
    others: {},
    side: null,
    pool: null,
    conditions: [],
  };
}

/**
 * Evals of one model in one environment are pooled. A training run's model changes, so it is never pooled with another
 * run.
 */
function labelOf(
  { card, table }: OpenRun,
  { pool }: Scoring,
  { split, env }: Pick<Pool, "split" | "env">,
  hasTraining: boolean,
): Pick<Pool, "name" | "filter"> {
  if (pool) return { name: pool.name, filter: conditionTerm(pool) };
  if (env !== null && card.model !== null && split === null)
    return {
      name: joinParts([env, card.model]),
      filter: joinParts(
        [termFor("env", env), termFor("model", card.model), hasTraining && "-split:train,validation"],
        " ",
      ),
    };
  const inEnvironment =
    env === null
      ? usedWords(table.words(ENV)).map((other) => `-${termFor("env", other)}`)
      : [termFor("env", env)];
  return {
    name: joinParts([runName(card), env !== card.environment && env, split && SPLIT_WORDS[split]]),
    filter: joinParts(
      [termFor("run", card.id, "="), ...inEnvironment, split && termFor("split", split)],
      " ",
    ),
  };
}
