import { extname } from "node:path";
import { countWhere } from "../../lib/collections";
import { UsageError, UserError } from "../../lib/errors";
import type { Content } from "../../lib/io/safe-write";
import { Redactor } from "../../lib/secrets";
import { plural } from "../../lib/text";
import type { Job, JobContext } from "../jobs/job";
import { readOwnSecrets } from "../secrets/own-secrets";
import { selectionText, type TaskSetSource } from "../seta/from-rollouts";
import { gapsOf, openRuns } from "../sources/open-runs";
import { matchRows } from "./match";
import { hintsOn, notesOn } from "./notes";
import { type ChoiceOptions, LIST_SUFFIXES } from "./options";
import { assertSuffix, assertWritable, keptRowsContent, writeOutput } from "./output";
import { type Pairing, tasksFound } from "./pairing";
import { countedAttempts, countHistories, type RatedTask, rateTasks, type TaskRates } from "./rates";
import type { Rule } from "./rule";
import { type ChoiceSummary, describeKept, reasonRows, type Verdict, VERDICT_WORDS } from "./summary";
import { listText, taskRecord, type TaskRecord } from "./task-list";
import { openTaskSource, type TaskSource } from "./task-source";
import { assertHistories, assertRated, type Decision, decideTask, resolveRule } from "./verdicts";

export interface Choice {
  summary: ChoiceSummary;
  /** Every task of the runs, whether or not the source has a row for it. */
  tasks: () => Generator<TaskRecord & Decision>;
}

/** A decision for each task or row, and the resulting file content. */
interface Plan {
  decisions: Decision[];
  match: ChoiceSummary["match"];
  content: Content;
}

export const tasksJob: Job<ChoiceOptions, ChoiceSummary> = async (options, context) =>
  (await chooseTasks(options, context)).summary;

/** Rates the tasks of the runs, and writes those that the rule keeps. */
export async function chooseTasks(options: ChoiceOptions, context: JobContext): Promise<Choice> {
  const { out, only, force = false, dryRun = false } = options;
  const source = options.source === undefined ? null : await openTaskSource(options.source, options);
  if (out !== undefined) {
    if (!source) assertSuffix(out, LIST_SUFFIXES, "since without --source it is a list of ids");
    await assertWritable(out, [...(source ? [source.file] : []), ...(options.labels ?? [])], force);
  }
  const runs = await openRuns(options.paths, context, options.labels);
  const runFiles = runs.flatMap(({ located }) => located.files);
  if (out !== undefined) await assertWritable(out, runFiles, true);

  const rates = rateTasks(runs, options);
  // An unreadable file may be the reason that no task has a rate.
  if (!rates.range) for (const { message } of gapsOf(runs)) context.log(`warning: ${message}`);
  assertRated(rates, options);
  if (only !== undefined) assertHistories(rates, options.by);
  const rule = resolveRule(rates, options.rule);
  const redactor = new Redactor(await readOwnSecrets());
  const recordOf = (task: RatedTask): TaskRecord => taskRecord(task, rates.models, rule, redactor);
  const plan = source
    ? await planRows(source, rates, rule, options, context)
    : planList(rates, rule, options, recordOf);
  const summary = summarize(plan, rates, options, source);

  if (out !== undefined && !dryRun) {
    const cutShort = summary.gaps.find(({ isCutShort }) => isCutShort);
    if (cutShort) throw new UserError(`${cutShort.message} Nothing was written.`);
    if (summary.kept === 0) {
      const reasons = reasonRows(summary).map(([count, words]) => `${count} ${words}`);
      throw new UserError(
        `The rule keeps ${describeKept(summary)} (${reasons.join(", ")}), so nothing was written. Widen the band.`,
      );
    }
    context.signal.throwIfAborted();
    await writeOutput(out, plan.content, force);
    summary.file = out;
  }
  function* tasks(): Generator<TaskRecord & Decision> {
    for (const task of rates.tasks) yield { ...recordOf(task), ...decideTask(rule, only, task) };
  }
  return { summary, tasks };
}

function planList(
  { tasks }: TaskRates,
  rule: Rule,
  { only, out = "" }: ChoiceOptions,
  recordOf: (task: RatedTask) => TaskRecord,
): Plan {
  const decisions = tasks.map((task) => decideTask(rule, only, task));
  const kept = tasks.filter((_, at) => decisions[at]?.kept);
  const content: Content = (handle) =>
    handle.writeFile(listText(kept.map(recordOf), extname(out).toLowerCase()));
  return { decisions, match: null, content };
}

async function planRows(
  source: TaskSource,
  rates: TaskRates,
  rule: Rule,
  options: ChoiceOptions,
  context: JobContext,
): Promise<Plan> {
  const rows = await source.read(context);
  const pairing = await matchRows(rates, rows, options, context);
  const ambiguous = new Set(pairing.ambiguous.flatMap((own) => own.rows));
  const heldOut = new Set(rates.heldOut);
  const decisions = rows.places.map((_, row): Decision => {
    const task = pairing.tasks.get(row);
    if (ambiguous.has(row)) return { kept: false, reason: "ambiguous" };
    if (!task)
      return { kept: rule.unrecorded === "keep" && options.only === undefined, reason: "no-rollouts" };
    return heldOut.has(task) ? { kept: false, reason: "validation" } : decideTask(rule, options.only, task);
  });
  const found = tasksFound(pairing);
  const { by, column } = pairing;
  const match = { by, column, tasksWithoutRow: countWhere(rates.tasks, (task) => !found.has(task)) };
  if (source.output === "selection") {
    const judged = { rates, rule, pairing, decisions };
    return { decisions, match, content: await selectionOf(source.taskSet, judged, options, context.signal) };
  }
  const places = new Set(rows.places.filter((_, row) => decisions[row]?.kept));
  return { decisions, match, content: keptRowsContent({ ...source, places }, context.signal) };
}

async function selectionOf(
  taskSet: TaskSetSource,
  {
    rates,
    rule,
    pairing,
    decisions,
  }: { rates: TaskRates; rule: Rule; pairing: Pairing; decisions: Decision[] },
  { by = "score", passAt, last }: ChoiceOptions,
  signal: AbortSignal,
): Promise<string> {
  if (!rates.isPassRate)
    throw new UsageError(
      `A selection records passes and failures, and ${by} is not always 0 or 1. Set a pass threshold, such as --pass-at 1.`,
    );
  const { attempts, models, runs } = rates;
  const rewardAt = (at: number): number | null =>
    Number.isNaN(attempts.values[at]) ? null : (attempts.values[at] ?? null);
  const tasks = taskSet.keys.map((key, row) => {
    const task = pairing.tasks.get(row);
    const counted =
      task && Object.keys(task.counts).length > 0 ? countedAttempts(attempts, task.number, last) : [];
    const rewards = new Map(
      Array.from(counted, ([model, places]) => [models[model] ?? "", places.map(rewardAt)]),
    );
    return { ...key, rewards, kept: decisions[row]?.kept ?? false };
  });
  const origin = { runs: runs.map(({ card }) => card.name), by, pass_at: passAt, last };
  return selectionText([...(await taskSet.identify(signal)), ["derived_from", origin]], rule, tasks);
}

function summarize(
  { decisions, match }: Plan,
  rates: TaskRates,
  options: ChoiceOptions,
  source: TaskSource | null,
): ChoiceSummary {
  const reasons = Object.fromEntries(Object.keys(VERDICT_WORDS).map((reason) => [reason, 0])) as Record<
    Verdict,
    number
  >;
  for (const { reason } of decisions) reasons[reason]++;
  const isUnrecorded = ({ reason }: Decision): boolean => reason === "unrecorded" || reason === "no-rollouts";
  const withoutRow = match?.tasksWithoutRow ?? 0;
  return {
    file: null,
    output: source?.output ?? "list",
    total: decisions.length,
    kept: countWhere(decisions, ({ kept }) => kept),
    dropped: countWhere(decisions, (decision) => !decision.kept && !isUnrecorded(decision)),
    unrecorded: countWhere(decisions, isUnrecorded),
    reasons,
    models: rates.models,
    isPassRate: rates.isPassRate,
    histories: countHistories(rates),
    match,
    notes: [
      ...notesOn(rates),
      ...(withoutRow > 0
        ? [
            `The source has no row for ${withoutRow} of the ${plural(rates.tasks.length, "task")} in the runs.`,
          ]
        : []),
      ...(decisions.length > 0 && reasons.validation === decisions.length
        ? ["Every row of the source is a validation task. Choose the training file, or the validation split."]
        : []),
    ],
    hints: hintsOn(rates, options),
    gaps: gapsOf(rates.runs),
  };
}
