import * as z from "zod";
import { getOrAdd } from "../../../lib/collections";
import { mean } from "../../../lib/stats/basic";
import { grouped, joinParts, plural } from "../../../lib/text";
import type { Place } from "../../findings/finding";
import type { RolloutTable } from "../../rollouts/table";
import { type CheckedHeadline, isSameFigure } from "../evals/headline";
import { type Header, mainScoreOf, resultsOf, type ScorerResult, valueBehind } from "./header";
import { reducerNamed } from "./reducers";
import { noneOf, partName, textFieldOf } from "./scores";

/** A log's `results`, recomputed: each sample's epochs are combined first, and the samples are then averaged. */

type Recomputed = Pick<CheckedHeadline, "recomputed" | "rule">;

interface Scores {
  /** Each sample's scores, one per epoch. */
  samples: number[][];
  /** How many scores are non-numeric values counted as 0. */
  texts: number;
  isMain: boolean;
}

const AVERAGES = ["accuracy", "mean"];
const OWN_METRIC: Recomputed = {
  recomputed: null,
  rule: "The benchmark computes it with custom code, which is not in the log.",
};

// The arguments of `grouped(accuracy(), KEY)`, which stores a figure for each value of a key, and one for all.
const groupedSchema = z.object({
  metric: z.object({ name: z.string(), params: z.record(z.string(), z.unknown()).optional() }),
  group_key: z.string(),
  all: z.unknown().optional(),
  all_label: z.string().default("all"),
});

export function headlinesOf(header: Header, table: RolloutTable, place: Place): CheckedHeadline[] {
  const results = resultsOf(header);
  const missing = missingFrom(header, table);
  const hasSeveral = (nameOf: (one: ScorerResult) => unknown): boolean =>
    new Set(results.map(nameOf)).size > 1;
  const namesParts = hasSeveral((one) => partName(valueBehind(one)));
  const namesReducers = hasSeveral(({ reducer }) => reducer);
  return results.flatMap((result, at) => {
    const names = Object.keys(result.metrics);
    const first = (at === 0 && header.results?.headline?.metric) || (names[0] ?? "");
    // The first group is not the run's figure.
    const overall = groupingOf(result, first)?.all_label;
    const shown = new Set([overall ?? first, ...AVERAGES].filter((name) => names.includes(name)));
    if (shown.size === 0 && names.includes(first)) shown.add(first);
    return [...shown].map((metric): CheckedHeadline => {
      const stated = result.metrics[metric]?.value ?? null;
      const of = joinParts(
        [namesParts && partName(valueBehind(result)), namesReducers && result.reducer],
        ", ",
      );
      const grouping = groupingOf(result, metric);
      const name = grouping ? `${grouping.metric.name} of ${metric}` : metric;
      return {
        name: of === "" ? name : `${name} (${of})`,
        stated,
        ...(isAverage(header, result, metric)
          ? recompute(header, result, table, stated)
          : grouping
            ? { recomputed: null, rule: `It is grouped by ${grouping.group_key}.` }
            : OWN_METRIC),
        place,
        missing,
      };
    });
  });
}

/** Describes the shortfall if the log has fewer samples than its results were computed from. */
export function missingFrom({ results }: Header, { size }: RolloutTable): string | null {
  const completed = results?.completed_samples ?? 0;
  return size < completed ? `the log has only ${grouped(size)} of its ${plural(completed, "rollout")}` : null;
}

function groupingOf({ metrics }: ScorerResult, metric: string): z.infer<typeof groupedSchema> | undefined {
  return groupedSchema.safeParse(metrics[metric]?.params ?? metrics[metric]?.options).data;
}

/** A task may define a custom metric with the same name, or change how Inspect's metric converts values. */
function isAverage({ eval: spec }: Header, result: ScorerResult, metric: string): boolean {
  const grouping = groupingOf(result, metric);
  if (grouping)
    return (
      metric === grouping.all_label &&
      (grouping.all ?? "samples") === "samples" &&
      AVERAGES.includes(grouping.metric.name) &&
      Object.keys(grouping.metric.params ?? {}).length === 0
    );
  const { params, options } = result.metrics[metric] ?? {};
  if (!AVERAGES.includes(metric) || Object.keys({ ...params, ...options }).length > 0) return false;
  const declared = spec.metrics ?? spec.scorers?.map((scorer) => scorer.metrics);
  return declared === undefined || JSON.stringify(declared).includes(`"inspect_ai/${metric}"`);
}

function recompute(
  header: Header,
  result: ScorerResult,
  table: RolloutTable,
  stated: number | null,
): Recomputed {
  const plain = recomputeFrom(header, result, scoresBySample(header, result, table, false), stated);
  const fits = ({ recomputed }: Recomputed): boolean =>
    stated !== null && recomputed !== null && isSameFigure(stated, recomputed);
  if (fits(plain) || valueBehind(result).key === null) return plain;
  // For one key of a scorer's values, Inspect leaves out NaN and counts None as 0. A log can have null for both.
  const withNones = recomputeFrom(header, result, scoresBySample(header, result, table, true), stated);
  return fits(withNones) ? withNones : plain;
}

function recomputeFrom(
  header: Header,
  result: ScorerResult,
  { samples, texts, isMain }: Scores,
  stated: number | null,
): Recomputed {
  const configured = header.eval.config?.epochs_reducer;
  const name = result.reducer ?? configured?.[0] ?? "mean";
  const reducer = reducerNamed(name);
  if (!reducer)
    return {
      recomputed: null,
      rule: `The benchmark combines epochs with a custom reducer, ${name}, whose code is not in the log.`,
    };
  const isUnreduced = configured?.length === 0;
  const recomputed = mean(
    isUnreduced ? samples.flat() : samples.flatMap((scores) => reducer.reduce(scores) ?? []),
  );
  const isDoubtful =
    recomputed !== null &&
    !isSameFigure(stated ?? recomputed, recomputed) &&
    !samples.every((scores) => reducer.isCertain(scores));
  const isPlain =
    isUnreduced ||
    (["median", "mode", "max"].includes(name) && samples.every(({ length }) => length === 1)) ||
    (name === "mean" && samples.every(({ length }) => length === samples[0]?.length));
  const rule = joinParts(
    [
      !isMain && `It is computed from ${partName(valueBehind(result))}, not from the main score.`,
      !isPlain && `Inspect averages each task's ${reducer.meaning} over its epochs (${name}).`,
      texts > 0 && `Inspect counts ${plural(texts, "non-numeric value")} as 0.`,
      isDoubtful && "The log does not record the reducer's pass threshold, or how it broke ties.",
    ],
    " ",
  );
  return { recomputed: isDoubtful ? null : recomputed, rule: rule || null };
}

function scoresBySample(
  header: Header,
  result: ScorerResult,
  table: RolloutTable,
  countsNones: boolean,
): Scores {
  const behind = valueBehind(result);
  const part = partName(behind);
  const noneField = `own.${noneOf(behind)}` as const;
  const hasNones = countsNones && table.hasWords(noneField);
  const { scorer, key } = mainScoreOf(header);
  const isMain = scorer !== null && part === partName({ scorer, key });
  const values = isMain ? table.numbers("score") : table.part(part);
  const textField = `field.${textFieldOf(part)}` as const;
  const hasTexts = table.hasWords(textField);
  const { codes } = table.words("task");
  const samples = new Map<number, number[]>();
  let texts = 0;
  for (const [row, value] of values.entries()) {
    const isText =
      (hasTexts && table.word(textField, row) !== "") || (hasNones && table.word(noneField, row) !== "");
    texts += Number(isText);
    if (isText || !Number.isNaN(value))
      getOrAdd(samples, codes[row] as number, (): number[] => []).push(isText ? 0 : value);
  }
  return { samples: [...samples.values()], texts, isMain };
}
