import { basename, dirname, join } from "node:path";
import { groupBy, maxBy } from "../../../lib/collections";
import { isJsonLines } from "../../../lib/io/file-names";
import { sniffText } from "../../../lib/io/plain-text";
import type { FolderListing } from "../../../lib/io/walk";
import { withoutSecretArguments } from "../../../lib/secrets/named-values";
import { joinParts } from "../../../lib/text";
import { JSON_LINES } from "../../containers/json-lines";
import { JSON_LIST } from "../../containers/json-list";
import type { RecordFile } from "../../rollouts/record-format";
import type { LocatedRun, RunSource } from "../../rollouts/run";
import { findSection } from "../../rollouts/section-names";
import type { EvalSample } from "../evals/sample";
import { type EvalDescription, evalFormat, evalSource, type FoundEval } from "../evals/source";
import { choicesOf } from "./choices";
import { mergeFilters } from "./filters";
import { explainResults, filterFiles, findRuns, isResults, stemOf, timeIn } from "./find";
import { describeMissing, headlinesOf } from "./headlines";
import { asText, kindOf, type Line, lineSchema } from "./line";
import { Results } from "./results";
import { scoreOf } from "./scores";
import { extractedIn, transcriptOf } from "./transcript";

/** EleutherAI's lm-evaluation-harness, run with `--log_samples`. It calls a benchmark a task, and a task a document. */

/** What the results file adds to a benchmark's samples. */
interface Settings {
  section: string;
  lowerIsBetter: string[];
}

/** Without a results file, these are the metrics known to be better when lower. */
const ERROR_METRICS = ["brier_score", "ter", "wer", "cer", "mae", "mse", "rmse"];

const QUESTION_KEYS = [
  "question",
  "Question",
  "query",
  "problem",
  "instruction",
  "sentence",
  "input",
  "text",
];
const SHORTEST_LABEL = 20;
const PROMPT_TAIL = 80;
const NAMED_BENCHMARKS = 3;

const lines = evalFormat({
  version: 4,
  container: JSON_LINES,
  schema: lineSchema,
  find: findRuns,
  samplesOf: sampleOf,
  transcriptOf: (line, { fields }) => transcriptOf(line, fields),
  describe,
});

// Before 0.4.3, `<model's arguments>_<benchmark>.jsonl` contains one JSON list, and is next to this file.
const RESULTS = "results.json";
const SNIFF_BYTES = 100;

export const source: RunSource = evalSource(
  "lm-eval",
  {
    samples: lines,
    list: { ...lines, container: JSON_LIST, find: findListedRuns, findNamed: findStandaloneList },
  },
  explainResults,
);

function sampleOf(line: Line, { key: benchmark, settings }: RecordFile): EvalSample {
  const { section = benchmark, lowerIsBetter = [] } = (settings ?? {}) as Partial<Settings>;
  const scored = scoreOf(line, lowerIsBetter);
  // A field would shadow a metric of the same name in queries.
  const doc = Object.entries(line.doc).filter(([name]) => !Object.hasOwn(scored.parts, name));
  return {
    ...scored,
    id: `${benchmark}:${line.docId}`,
    task: line.docId,
    content: line.docHash ?? undefined,
    label: `${line.docId}. ${labelOf(line)}`,
    benchmark,
    section,
    replies: Number(kindOf(line) === "generated"),
    fields: { ...Object.fromEntries(doc), benchmark, ...answersOf(line) },
    own: { filter: line.filter },
  };
}

function answersOf(line: Line): Record<string, string | undefined> {
  const kind = kindOf(line);
  if (kind === "perplexity") return {};
  if (kind === "generated") return { target: line.target, extracted: extractedIn(line) };
  const { choices, likeliest, targets } = choicesOf(line);
  return {
    target: choices[targets[0] ?? -1]?.text,
    likeliest: choices.length > 1 ? choices[likeliest]?.text : undefined,
  };
}

/** The prompt starts with instructions and examples that all documents share, so the document's own text serves better. */
function labelOf({ doc, requests }: Line): string {
  const named = QUESTION_KEYS.map((key) => doc[key]).find(
    (value) => typeof value === "string" && value !== "",
  );
  const texts = Object.values(doc).filter((value) => typeof value === "string");
  const longest = texts.reduce((most, text) => (text.length > most.length ? text : most), "");
  if (named !== undefined) return asText(named);
  return longest.length >= SHORTEST_LABEL ? longest : asText(requests[0]?.context).slice(-PROMPT_TAIL);
}

async function describe({ files, records, folder, path, part }: LocatedRun): Promise<EvalDescription> {
  const file = files.find((own) => !records.some((record) => record.file === own));
  const results = await Results.read(file);
  const { stored } = results;
  const groups = results.sections();
  const sectionOf = (benchmark: string): string => groups.get(benchmark) ?? benchmark;
  const section =
    part?.section && findSection([...new Set(records.map(({ key }) => sectionOf(key)))], part.section);
  const benchmarks = records.map(({ key }) => key).filter((key) => !section || sectionOf(key) === section);
  // Some of a group's files must not pass for the whole group.
  const nameOf = (key: string): string =>
    !part ? results.topGroupOf(key) : part.suffix === `@${part.section ?? ""}` ? sectionOf(key) : key;
  const asked = [...new Set(benchmarks.map(nameOf))];
  const time = timeIn(records[0]?.file ?? path);
  const shots = new Set(benchmarks.flatMap((key) => stored["n-shot"].get(key) ?? []));
  return {
    id: time || null,
    name: time ? time.replace(/T(\d\d).(\d\d).(\d\d).*/, " $1:$2:$3") : basename(folder),
    benchmark: joinParts(
      [
        asked.slice(0, NAMED_BENCHMARKS).join(", "),
        asked.length > NAMED_BENCHMARKS && `and ${asked.length - NAMED_BENCHMARKS} more`,
      ],
      " ",
    ),
    model: stored.model_name || (stored.config?.name ?? modelOfFolder(folder)),
    time: stored.date === null ? null : new Date(1000 * stored.date).toJSON(),
    facts: {
      Backend: stored.config?.model,
      Shots: [...shots].sort((one, other) => one - other).join(", "),
      Limit: stored.config?.limit,
      Version: stored.lm_eval_version,
      Results:
        file === undefined
          ? "no results file, so there are no benchmark groups or audit, and higher is assumed to be better, except for error rates"
          : null,
    },
    findings: results.findings,
    hasPooledMean: true,
    adjust: ({ key }) => ({
      settings: {
        section: sectionOf(key),
        lowerIsBetter: file === undefined ? ERROR_METRICS : results.lowerIsBetter(key),
      } satisfies Settings,
    }),
    finish: (table) => mergeFilters(table, (benchmark) => results.filtersOf(benchmark)),
    gapIn: (table) => (part ? null : describeMissing(table, results, results.benchmarks)),
    headlines: (table) => (file === undefined ? [] : headlinesOf(table, results, file)),
  };
}

/** The harness names the folder after the model, with `__` for each slash. */
function modelOfFolder(folder: string): string | null {
  const name = basename(folder);
  return name.includes("__") ? name.replaceAll("__", "/") : null;
}

async function findListedRuns(listing: FolderListing): Promise<FoundEval[]> {
  const { folder, files } = listing;
  const path = join(folder, RESULTS);
  const names = files.includes(RESULTS) ? await filterFiles(listing, isJsonLines, isList) : [];
  if (names.length === 0 || !(await isResults(path))) return [];
  const { benchmarks, stored } = await Results.read(path);
  const records = names.flatMap((name) => {
    const stem = stemOf(name);
    const fitting = benchmarks.filter((own) => `_${stem}`.endsWith(`_${own}`));
    const key = maxBy(fitting, ({ length }) => length);
    return key === undefined ? [] : { file: join(folder, name), key };
  });
  // Each run overwrites the results, and leaves the samples of other models.
  const byModel = [...groupBy(records, ({ file, key }) => stemOf(file).slice(0, -key.length))];
  const model = stored.config?.name?.replaceAll("/", "__");
  const [own, another] = byModel.filter(
    ([start]) => byModel.length === 1 || `${start.slice(0, -1)},`.includes(`__${model ?? ""},`),
  );
  return own && !another ? [{ folder, path, records: own[1], others: [path] }] : [];
}

/** Without the results file, it is unknown where the benchmark's name starts. */
async function findStandaloneList(file: string): Promise<FoundEval | null> {
  if (!(await isList(file))) return null;
  const key = withoutSecretArguments(stemOf(file)).split("__").at(-1) ?? "";
  return { folder: dirname(file), path: file, records: [{ file, key }] };
}

async function isList(file: string): Promise<boolean> {
  return /^\s*\[\s*\{\s*"doc_id"\s*:\s*\d+\s*,\s*"doc"\s*:/.test(await sniffText(file, SNIFF_BYTES));
}
