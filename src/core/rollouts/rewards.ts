import { RunningSum } from "../../lib/stats/basic";
import { scoreInterval } from "../../lib/stats/clustered";
import { histogram } from "../../lib/stats/histogram";
import { RowsByCode, rowsWhere } from "./columns";
import type { MeanReward, Rewards, SectionRewards } from "./overview";
import { flagsIn, type SetKey, STEP } from "./row";
import { headlineSection, policyRows, sectionsOf } from "./steps";
import type { RolloutTable } from "./table";

// More sections than this suggest misread environment names, and each costs a pass over the table.
const MAX_SECTIONS_WITH_METRICS = 200;

/** What a source adds to the figures that all sources have. */
export interface OwnFigures extends Pick<Rewards, "audit"> {
  /** `rows` are policy rows from one section. */
  metricsOf?: (rows: Uint32Array) => Record<string, number>;
  /** `rows` are the rows behind the run's mean, or null if it has no single mean. */
  breakdown: (rows: Uint32Array | null) => Rewards["breakdown"];
}

/** Counts cover the whole run. A mean covers one section, never several. */
export function summarizeRewards(table: RolloutTable, own: OwnFigures): Rewards {
  const { sections, codes } = sectionsOf(table);
  const members = new RowsByCode(codes, sections.length);
  const isPolicy = policyRows(table);
  const hasFailed = rowsFlagged(table, "failed");
  const metricsOf = own.metricsOf ?? ((rows: Uint32Array) => meansOfSets(table, rows, ["parts"]));
  const rowsOf = (section: number): Uint32Array => members.of(section).filter((row) => isPolicy[row] === 1);
  const summaries = sections.map((section, at): SectionRewards => {
    const rows = rowsOf(at);
    const all = meanReward(table, rows);
    const succeeded = rows.filter((row) => hasFailed[row] === 0);
    return {
      ...section,
      all,
      withoutFailed: succeeded.length === rows.length ? all : meanReward(table, succeeded),
      metrics: sections.length > MAX_SECTIONS_WITH_METRICS ? {} : metricsOf(rows),
    };
  });
  const headline = headlineSection(sections);
  const counted = headline < 0 ? null : rowsOf(headline);
  const none = meanReward(table, new Uint32Array(0));
  const { all = none, withoutFailed = none, metrics = {} } = summaries[headline] ?? {};
  return {
    all,
    withoutFailed,
    metrics,
    sections: summaries.length > 1 ? summaries : [],
    ...countAttempts(table),
    distribution: counted ? distribution(table, counted, hasFailed) : [],
    passAtK: counted ? passAtK(table, counted) : [],
    breakdown: own.breakdown(counted),
    audit: own.audit,
  };
}

/** The mean across all sections. Undefined if the run has only one. */
export function pooledMean(table: RolloutTable): MeanReward | undefined {
  if (sectionsOf(table).sections.length < 2) return undefined;
  const isPolicy = policyRows(table);
  return meanReward(
    table,
    rowsWhere(table.size, (row) => isPolicy[row] === 1),
  );
}

/** Just the run's mean, which is much faster than the full summary. */
export function headlineMean(table: RolloutTable): number | null {
  const { sections, codes } = sectionsOf(table);
  const headline = headlineSection(sections);
  const scores = table.numbers("score");
  const total = new RunningSum();
  for (let row = 0; row < table.size; row++)
    if (codes[row] === headline && !Number.isNaN(scores[row])) total.add(scores[row] as number);
  return total.count === 0 ? null : total.mean;
}

/** Sums each name's values over these rows. If a row has a name in several sets, the last is used. */
export function sumsOfSets(table: RolloutTable, rows: Uint32Array, keys: SetKey[]): Map<string, RunningSum> {
  const sums = new Map<string, RunningSum>();
  const add = (name: string, value: number): void => {
    const total = sums.get(name) ?? new RunningSum();
    if (total.count === 0) sums.set(name, total);
    total.add(value);
  };
  const [only, second] = keys.filter((key) => table.hasSets(key));
  if (only && !second) table.visitSets(only, rows, add);
  else if (only)
    for (const row of rows)
      for (const [name, value] of new Map(keys.flatMap((key) => Object.entries(table.set(key, row)))))
        add(name, value);
  return sums;
}

export function meansOfSets(table: RolloutTable, rows: Uint32Array, keys: SetKey[]): Record<string, number> {
  return Object.fromEntries(Array.from(sumsOfSets(table, rows, keys), ([name, { mean }]) => [name, mean]));
}

/** 1 for each rollout that has this flag itself, ignoring attempt flags. */
export function rowsFlagged(table: RolloutTable, name: string): Uint8Array {
  const { codes, values } = table.words("flags");
  const hasIt = values.map((cell) => Number(flagsIn(cell).some((flag) => flag.name === name)));
  const flagged = new Uint8Array(table.size);
  if (hasIt.includes(1))
    for (let row = 0; row < codes.length; row++) flagged[row] = hasIt[codes[row] as number] as number;
  return flagged;
}

function countAttempts(
  table: RolloutTable,
): Pick<Rewards, "attempts" | "failedAttempts" | "truncatedAttempts" | "emptyAttempts"> {
  const { attemptStarts: starts, size } = table;
  const isPolicy = policyRows(table);
  const isTruncated = rowsFlagged(table, "truncated");
  const hasFailed = table.hasNumbers("hasAttemptFailed") ? table.numbers("hasAttemptFailed") : null;
  const isEndUnknown = table.numbers("isEndUnknown");
  const rollouts = table.words("rollout").codes;
  const counts = { failedAttempts: 0, truncatedAttempts: 0, emptyAttempts: 0 };
  let isAnyEndKnown = false;
  for (let attempt = 0; attempt < starts.length; attempt++) {
    const start = starts[attempt] as number;
    let truncated = 0;
    for (let row = start; row < (starts[attempt + 1] ?? size); row++) {
      truncated |= (isPolicy[row] as number) & (isTruncated[row] as number);
      isAnyEndKnown ||= isPolicy[row] === 1 && isEndUnknown[row] !== 1;
    }
    counts.truncatedAttempts += truncated;
    counts.failedAttempts += Number(hasFailed?.[start] === 1);
    counts.emptyAttempts += Number(rollouts[start] === 0);
  }
  return {
    ...counts,
    attempts: starts.length,
    truncatedAttempts: isAnyEndKnown && !table.hasNumbers("isSummary") ? counts.truncatedAttempts : null,
  };
}

/** The values' sum and count for each task that has any, in the order of the tasks' first rows. */
function totalsByTask(
  table: RolloutTable,
  rows: Uint32Array,
  valueAt: (row: number) => number,
): RunningSum[] {
  const tasks = table.words("task").codes;
  const totals = new Map<number, RunningSum>();
  for (const row of rows) {
    const task = tasks[row] as number;
    const total = totals.get(task) ?? new RunningSum();
    if (total.count === 0) totals.set(task, total);
    const value = valueAt(row);
    if (!Number.isNaN(value)) total.add(value);
  }
  return [...totals.values()].filter(({ count }) => count > 0);
}

function meanReward(table: RolloutTable, rows: Uint32Array): MeanReward {
  const scores = table.numbers("score");
  const all = new RunningSum();
  let lowest = Infinity;
  let highest = -Infinity;
  for (const row of rows) {
    const score = scores[row] as number;
    if (Number.isNaN(score)) continue;
    all.add(score);
    if (score < lowest) lowest = score;
    if (score > highest) highest = score;
  }
  const tasks = totalsByTask(table, rows, (row) => scores[row] as number);
  const { interval, isUniform } = scoreInterval(
    tasks.map(({ total }) => total),
    tasks.map(({ count }) => count),
    lowest,
    highest,
  );
  return {
    mean: all.count === 0 ? null : all.mean,
    interval,
    ...(isUniform && { isUniform }),
    rollouts: all.count,
    tasks: tasks.length,
  };
}

function distribution(
  table: RolloutTable,
  rows: Uint32Array,
  hasFailed: Uint8Array,
): Rewards["distribution"] {
  const scores = table.numbers("score");
  const tallies = new Map<number, { score: number; count: number; failed: number }>();
  for (const row of rows) {
    const score = scores[row] as number;
    if (Number.isNaN(score)) continue;
    const tally = tallies.get(score) ?? { score, count: 0, failed: 0 };
    if (tally.count++ === 0) tallies.set(score, tally);
    tally.failed += hasFailed[row] as number;
  }
  return histogram([...tallies.values()], ({ score }) => score).map(({ from, to, items }) => ({
    from,
    to,
    count: items.reduce((total, { count }) => total + count, 0),
    failed: items.reduce((total, { failed }) => total + failed, 0),
  }));
}

/**
 * The probability that k of a task's attempts, drawn without replacement, include a success. Tasks with fewer than k
 * are skipped. Empty for a run with several steps, since each step is a different model.
 */
function passAtK(table: RolloutTable, rows: Uint32Array): Rewards["passAtK"] {
  const steps = table.hasNumbers(STEP) ? table.numbers(STEP) : null;
  if (steps && rows.some((row) => !Object.is(steps[row], steps[rows[0] ?? 0]))) return [];
  // Two agents of one attempt are not two tries.
  const rewards = attemptMeans(table);
  const follows = table.hasNumbers("follows") ? table.numbers("follows") : null;
  const isListed = new Uint8Array(table.size);
  for (let row of rows) {
    while (follows?.[row] === 1) row--;
    isListed[row] = 1;
  }
  const attempts = rowsWhere(table.size, (row) => isListed[row] === 1);
  if (attempts.some((row) => ![0, 1, NaN].includes(rewards[row] as number))) return [];
  const tasks = totalsByTask(table, attempts, (row) => rewards[row] as number);
  const most = tasks.reduce((longest, { count }) => Math.max(longest, count), 0);
  const sizes = [...new Set([1, 2, 4, 8, 16, 32, 64, 128, 256, most])].filter((k) => k > 0 && k <= most);
  return sizes
    .sort((one, other) => one - other)
    .map((k) => {
      const chances = new RunningSum();
      for (const { total, count } of tasks) {
        if (count < k) continue;
        let allFail = 1;
        for (let drawn = 0; drawn < k; drawn++)
          allFail *= Math.max(0, count - total - drawn) / (count - drawn);
        chances.add(1 - allFail);
      }
      return { k, value: chances.mean, tasks: chances.count };
    });
}

/** For each row, the mean score of its attempt's counted rollouts. */
export function attemptMeans(table: RolloutTable): Float64Array {
  const { attemptStarts: starts, size } = table;
  const scores = table.numbers("score");
  if (starts.length === size) return scores;
  return table.once("attempt means", () => {
    const means = new Float64Array(size);
    for (const [attempt, start] of starts.entries()) {
      const end = starts[attempt + 1] ?? size;
      const total = new RunningSum();
      for (const score of scores.subarray(start, end)) if (!Number.isNaN(score)) total.add(score);
      means.fill(total.mean, start, end);
    }
    return means;
  });
}
