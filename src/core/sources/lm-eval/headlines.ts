import { getOrAdd } from "../../../lib/collections";
import { mean, type RunningSum, sum } from "../../../lib/stats/basic";
import { grouped, plural } from "../../../lib/text";
import { placeAt } from "../../findings/finding";
import { sumsOfSets } from "../../rollouts/rewards";
import type { RolloutTable } from "../../rollouts/table";
import type { CheckedHeadline } from "../evals/headline";
import { partName } from "./filters";
import type { Figure, Results } from "./results";
import { COUNT_OF_METRIC, isContextLength, LOG_LIKELIHOOD } from "./scores";

/** Recomputes the figures of a results file from the samples. */

interface Recomputed {
  value: number | null;
  rule: string | null;
  documents: number;
}

interface Totals {
  documents: number;
  /** The filter that provides the score. Empty in old files. */
  firstFilter: string;
  scoreName: string;
  parts: Map<string, RunningSum>;
}

/** The whole run's figures come first, and then each section's. Each starts with the metric used as the score. */
export function headlinesOf(table: RolloutTable, results: Results, file: string): CheckedHeadline[] {
  const totals = totalsOf(table);
  const sectionOf = results.sections();
  const sections = new Set(sectionOf.values());
  const hasSeveral = new Set(Array.from(totals.keys(), (own) => sectionOf.get(own) ?? own)).size > 1;
  const headlines = results.names.flatMap((name) => {
    const benchmarks = results.benchmarksOf(name);
    const missing = describeMissing(table, results, benchmarks);
    const here = benchmarks.filter((own) => totals.has(own));
    const isOfRun = hasSeveral && here.length === totals.size;
    const isOfPart = !isOfRun && !sections.has(name);
    return results.figuresOf(name).map((figure) => {
      const { value, rule } = recompute(totals, results, name, figure, [name]);
      const scoredAs = (score: string): number =>
        here.filter((own) => totals.get(own)?.scoreName === score).length;
      const negated = scoredAs(`-${figure.metric}`);
      const scored = negated + scoredAs(figure.metric);
      const shortName = `${figure.metric},${figure.filter}`;
      const headline: CheckedHeadline = {
        name: `${name}/${shortName}`,
        shortName,
        stated: figure.value,
        recomputed: value,
        rule: rule ?? (negated > 0 ? "Lower is better, so the score is negated." : null),
        missing,
        section: sections.has(name) ? name : undefined,
        isOfPart,
        scope: isOfPart
          ? null
          : (describeCoverage(totals, results, here, figure) ??
            (scored < here.length && rule === null
              ? `It is computed from ${figure.metric}, which is not the score of every rollout.`
              : null)),
        // Finding the line is slow in a file of many benchmarks, and only a mismatch needs it.
        get place() {
          return placeAt(file, results.lineOf(name, figure));
        },
      };
      return { headline, rank: (isOfRun ? 0 : isOfPart ? 4 : 2) - scored / Math.max(1, here.length) };
    });
  });
  return headlines.sort((one, other) => one.rank - other.rank).map(({ headline }) => headline);
}

/** The harness computes a group's figure from only those of its benchmarks that have the metric. */
function describeCoverage(
  totals: Map<string, Totals>,
  results: Results,
  benchmarks: string[],
  figure: Figure,
): string | null {
  const lacking = benchmarks.filter((own) => !storedFigure(results, own, figure));
  const [first] = lacking;
  if (first === undefined || lacking.length === benchmarks.length) return null;
  const count = (names: string[]): number => sum(names.map((own) => totals.get(own)?.documents ?? 0));
  const who =
    lacking.length === 1
      ? `${first} has`
      : `${first} and ${plural(lacking.length - 1, "other benchmark")} have`;
  return `It covers ${grouped(count(benchmarks) - count(lacking))} of the ${plural(count(benchmarks), "rollout")}, since ${who} no ${figure.metric},${figure.filter}.`;
}

function storedFigure(results: Results, name: string, { metric, filter }: Figure): Figure | undefined {
  return results.figuresOf(name).find((own) => own.metric === metric && own.filter === filter);
}

/** Null if all the documents of these benchmarks are here. */
export function describeMissing(table: RolloutTable, results: Results, benchmarks: string[]): string | null {
  const countHere = (name: string): number => totalsOf(table).get(name)?.documents ?? 0;
  const [first, ...others] = benchmarks.filter((name) => countHere(name) < (results.countOf(name) ?? 1));
  if (first === undefined) return null;
  const own =
    countHere(first) === 0
      ? `${first} has no rollouts here`
      : `${grouped(countHere(first))} of the ${plural(results.countOf(first) ?? 0, "task")} of ${first} are here`;
  return others.length === 0
    ? own
    : `${own}, and ${plural(others.length, "other benchmark lacks", "other benchmarks lack")} rollouts too`;
}

function totalsOf(table: RolloutTable): Map<string, Totals> {
  return table.once("totals by benchmark", () => {
    const totals = new Map<string, Totals>();
    for (const { record, start, end } of table.partRanges()) {
      const rows = Uint32Array.from({ length: end - start }, (_, at) => start + at);
      if (rows.length === 0) continue;
      getOrAdd(totals, record?.key ?? "", () => ({
        documents: rows.length,
        firstFilter: table.word("own.filter", start),
        scoreName: table.word("scoreName", start),
        parts: sumsOfSets(table, rows, ["parts"]),
      }));
    }
    return totals;
  });
}

/** `path` lists this group and its ancestors, since a damaged file can nest a group inside itself. */
function recompute(
  totals: Map<string, Totals>,
  results: Results,
  name: string,
  figure: Figure,
  path: string[],
): Recomputed {
  const ofEach = (names: string[]): Recomputed[] =>
    names.flatMap((own) => {
      const stored = path.includes(own) ? undefined : storedFigure(results, own, figure);
      return stored ? recompute(totals, results, own, stored, [...path, own]) : [];
    });
  const members = results.membersOf(name);
  if (members.length === 0) return ofBenchmark(totals.get(name), results, name, figure);

  const benchmarks = ofEach(results.benchmarksOf(name));
  const documents = sum(benchmarks.map((own) => own.documents));
  if (benchmarks.length === 0 || benchmarks.some(({ value }) => value === null))
    return { value: null, rule: benchmarks.find(({ rule }) => rule !== null)?.rule ?? null, documents };
  const weighted = (own: Recomputed[]): number =>
    sum(own.map((one) => (one.value ?? NaN) * one.documents)) / documents;
  const even = (own: Recomputed[]): number => mean(own.map(({ value }) => value ?? NaN)) ?? NaN;
  const direct = ofEach(members);
  // The file does not say whether a group has `weight_by_size`, and versions differ on how they treat subgroups.
  const rules: [number, string | null][] = [
    [weighted(benchmarks), benchmarks[0]?.rule ?? null],
    [even(benchmarks), "The group's benchmarks are weighted equally, regardless of size."],
    [even(direct), "The group's members are weighted equally, regardless of size."],
    [
      weighted(direct),
      "The group's members are weighted by size, but a subgroup's members are weighted equally.",
    ],
  ];
  const fits = ([value]: [number, unknown]): boolean => Math.abs(value - (figure.value ?? NaN)) < 1e-9;
  const [value = null, rule = null] = rules.find(fits) ?? (results.listsMembers ? rules[0] : null) ?? [];
  return { value, rule, documents };
}

function ofBenchmark(
  totals: Totals | undefined,
  results: Results,
  benchmark: string,
  { metric, filter }: Figure,
): Recomputed {
  const isFirst = filter === (totals?.firstFilter || results.filtersOf(benchmark)[0]);
  const part = (name: string): RunningSum | undefined =>
    totals?.parts.get(isFirst ? name : partName(name, filter));
  const result = (value: number | undefined, rule: string | null): Recomputed => ({
    value: value !== undefined && Number.isFinite(value) ? value : null,
    rule,
    documents: totals?.documents ?? 0,
  });
  const likelihood = part(LOG_LIKELIHOOD);
  const count = COUNT_OF_METRIC.get(metric);
  if (likelihood && count) {
    const loss = -likelihood.total / (part(count)?.total ?? NaN);
    const rule = `It is computed from the total log-likelihood, divided by the total number of ${count}. Lower is better.`;
    return result(metric === "bits_per_byte" ? loss / Math.LN2 : Math.exp(loss), rule);
  }
  if (likelihood && metric === "perplexity")
    return result(
      Math.exp(-likelihood.mean),
      "It is computed from the mean log-likelihood. Lower is better.",
    );
  if (isContextLength(metric))
    return result(part(metric)?.mean, "It covers only the tasks with that context length.");
  if (results.isMean(benchmark, metric)) return result(part(metric)?.mean, null);
  return result(undefined, "The benchmark aggregates it with a function other than the mean.");
}
