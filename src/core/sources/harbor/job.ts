import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { counter, uniqueBy } from "../../../lib/collections";
import { describeError } from "../../../lib/errors";
import { anyObject, incidental, list, map, shownText } from "../../../lib/formats/fields";
import { parseDocument } from "../../../lib/formats/json";
import { readText } from "../../../lib/io/plain-text";
import { sum } from "../../../lib/stats/basic";
import { grouped, joinParts, plural } from "../../../lib/text";
import { type Finding, finding, placeAt } from "../../findings/finding";
import { Dictionary, type Words } from "../../rollouts/columns";
import { ENV } from "../../rollouts/row";
import type { LocatedRun } from "../../rollouts/run";
import { findSection } from "../../rollouts/section-names";
import type { RolloutTable } from "../../rollouts/table";
import type { CheckedHeadline } from "../evals/headline";
import type { EvalDescription } from "../evals/source";
import { cachedPerFile } from "../small-files";
import { CONFIG, type Entrant, headOf, RESULT } from "./layout";
import { MAIN_REWARD } from "./trial";

/** A job as a whole, and the figures that Harbor stored for it. */

const jobSchema = z.object({
  id: shownText,
  finished_at: shownText,
  n_total_trials: z.number(),
  stats: z.object({ evals: map(z.object({ metrics: list(anyObject) })) }),
});

type Job = z.infer<typeof jobSchema>;

const configSchema = z.object({ metrics: incidental(z.array(z.object({ type: shownText }))) });

const hasOnlyMeans = cachedPerFile(async (file) => {
  const parsed = parseDocument(await readText(file), configSchema);
  return "value" in parsed && (parsed.value.metrics ?? []).every(({ type }) => (type ?? "mean") === "mean");
});

export async function describeJob({ folder, records, part }: LocatedRun): Promise<EvalDescription> {
  const file = join(folder, RESULT);
  const isJob = existsSync(file) && !records.some((record) => dirname(record.file) === folder);
  const { job, findings } = isJob ? await readJob(file) : { job: null, findings: [] };
  const found: Entrant[] = [];
  for (const record of records) {
    const head = await headOf(record.file);
    if (head?.kind === "trial" && head.entrant) found.push(head.entrant);
  }
  const all = uniqueBy(found, ({ key }) => key);
  const hasSeveralAgents = distinct(all.map(({ agent, model }) => `${agent} ${model ?? ""}`)).length > 1;
  // With one agent, a section is a dataset, as in any other run.
  const sectionOf = ({ key, dataset }: Entrant): string => (hasSeveralAgents ? key : (dataset ?? ""));
  const chosen = part?.section === undefined ? null : findSection(all.map(sectionOf), part.section);
  const entrants = all.filter((entrant) => chosen === null || sectionOf(entrant) === chosen);
  const gap = job && gapOf(job, records.length);
  const isMean = (await hasOnlyMeans(join(folder, CONFIG))) ?? true;
  return {
    id: job?.id,
    benchmark:
      distinct(entrants.flatMap(({ dataset }) => dataset ?? [])).join(", ") || (isJob ? "adhoc" : null),
    model: theOnly(entrants.map(({ model }) => model)),
    contenders: hasSeveralAgents && chosen === null ? all.map(({ key }) => key).sort() : undefined,
    facts: { Agent: distinct(entrants.map(({ agent }) => agent)).join(", ") },
    gap,
    findings,
    finish(table) {
      if (hasSeveralAgents) table.deriveWords("repeat", () => repeatsByEntrant(table, all));
      else table.deriveWords(ENV, () => table.words("own.benchmark"));
      return table;
    },
    headlines: (table) =>
      entrants.flatMap((entrant) =>
        headlinesOf(table, sectionOf(entrant), job?.stats.evals[entrant.key]?.metrics ?? [], isMean).map(
          (headline) => ({
            ...headline,
            name: joinParts([headline.name, entrants.length > 1 && `of ${entrant.key}`], " "),
            section: sectionOf(entrant),
            shortName: headline.name,
            place: placeAt(isJob ? file : (records[0]?.file ?? file)),
            missing: gap,
          }),
        ),
      ),
  };
}

/** Such as "terminus-2 #1", with whichever of the agent and the model differs in this job. */
function repeatsByEntrant(table: RolloutTable, entrants: Entrant[]): Words {
  const differs = (key: "agent" | "model"): boolean => new Set(entrants.map((one) => one[key])).size > 1;
  const names = new Map(
    entrants.map(({ key, agent, model }) => [
      key,
      joinParts([differs("agent") && agent, differs("model") && model], " "),
    ]),
  );
  const count = counter();
  const repeats = new Dictionary();
  const codes = Uint32Array.from({ length: table.size }, (_, row) => {
    const key = table.word(ENV, row);
    return repeats.codeOf(`${names.get(key) ?? key} #${count(`${key} ${table.word("task", row)}`)}`);
  });
  return { codes, values: repeats.values };
}

async function readJob(file: string): Promise<{ job: Job | null; findings: Finding[] }> {
  try {
    const parsed = parseDocument(await readText(file), jobSchema);
    if ("value" in parsed) return { job: parsed.value, findings: [] };
    const message = `This file ${parsed.problem}, so the job's figures were not checked. Get a complete copy.`;
    return { job: null, findings: [finding("bad-file", { file, ...parsed.position }, message)] };
  } catch (error) {
    return { job: null, findings: [finding("bad-file", placeAt(file), describeError(error, file))] };
  }
}

function gapOf({ finished_at: end, n_total_trials: total }: Job, count: number): string | null {
  const share = `${grouped(count)} of ${plural(total, "rollout")}`;
  if (end === null) return `the job has not finished, and has results for ${share}`;
  return count < total ? `there are results for only ${share}` : null;
}

/**
 * With one reward, Harbor names the figure `mean`. With several, it stores each reward's mean under the reward's name.
 */
function headlinesOf(
  table: RolloutTable,
  section: string,
  metrics: Record<string, unknown>[],
  isMean: boolean,
): Omit<CheckedHeadline, "place">[] {
  const { codes, values } = table.words(ENV);
  const rows =
    section === ""
      ? table.attemptStarts.filter((row) => !values[codes[row] ?? 0])
      : table.rowsWith(ENV, section);
  const stored = metrics
    .flatMap((metric) => Object.entries(metric))
    .filter((entry): entry is [string, number] => typeof entry[1] === "number");
  const isMain = ([name]: [string, unknown]): number => Number(name === "mean" || name === MAIN_REWARD);
  const figures: [string, number | null][] = stored.length > 0 ? stored : [["mean", null]];
  return figures
    .toSorted((one, other) => isMain(other) - isMain(one))
    .flatMap(([name, stated]) => {
      const isReward = isMean && (name === MAIN_REWARD || table.partNames().includes(name));
      if (name !== "mean" && !isReward)
        return { name, stated, recomputed: null, rule: "It is a custom metric of the job." };
      const column = isMain([name, null]) ? table.numbers("score") : table.part(name);
      const known = Array.from(rows, (row) => column[row] as number).filter((value) => !Number.isNaN(value));
      const lacking = rows.length - known.length;
      if (stated === null && (lacking === 0 || known.length === 0)) return [];
      return {
        name,
        stated,
        recomputed: rows.length === 0 ? null : sum(known) / rows.length,
        rule:
          lacking > 0
            ? `Harbor counts a rollout without a reward as 0 (${grouped(lacking)} of ${grouped(rows.length)} here).`
            : null,
      };
    });
}

function distinct<Value>(values: Value[]): Value[] {
  return [...new Set(values)].sort();
}

function theOnly(values: (string | null)[]): string | null {
  return new Set(values).size === 1 ? (values[0] ?? null) : null;
}
