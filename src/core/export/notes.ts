import { countWhere } from "../../lib/collections";
import { sum } from "../../lib/stats/basic";
import { grouped, plural } from "../../lib/text";
import type { OpenRun } from "../rollouts/open-run";
import { type AttemptRows, describeNearMisses, type MatchedTasks } from "../rollouts/task-identity";
import type { ExportSummary } from "./summary";
import { wordAt } from "../rollouts/columns";
import { GROUP } from "../rollouts/row";

/** The notes shown with an export's counts. */

export function runNotes(runs: OpenRun[]): string[] {
  const overviews = runs.map(({ reader }) => reader.overview());
  const analysis = runs.find(({ reader }) => reader.analysis)?.reader.analysis;
  const rules = new Set(runs.flatMap((run) => run.reader.analysis?.rulesOf(run) ?? []));
  // Skipped lines are already reported as gaps.
  const problems = countWhere(
    overviews.flatMap(({ findings }) => findings),
    ({ code }) => code !== "bad-line",
  );
  const absent = sum(runs.map(({ marks }) => marks?.absent ?? 0));
  return [
    absent > 0 &&
      `${plural(absent, "mark")} in these runs ${absent === 1 ? "is" : "are"} on rollouts that this copy of the run does not have.`,
    rules.size > 1 && analysis !== undefined && analysis.describeMixedRules(rules.size),
    problems > 0 && `The runs have ${plural(problems, "problem")}. \`rollscope check\` lists them.`,
  ].filter((note) => note !== false);
}

/** Notes for runs that are paired by task rather than by group. */
export function pairingNotes(all: AttemptRows[], { numbers, keys }: MatchedTasks): string[] {
  const runs = all.map(({ table, rows }) => ({
    table,
    rows: table.hasWords(GROUP) ? new Uint32Array(0) : rows,
  }));
  const firstRubrics = new Array<string | undefined>(keys.length);
  let mixed: { task: number; rubrics: Set<string> } | null = null;
  for (const [run, { table, rows }] of runs.entries()) {
    const rubrics = table.words("rubric");
    for (const row of rows) {
      const task = numbers[run]?.[row] ?? 0;
      const rubric = wordAt(rubrics, row) || "none";
      const first = (firstRubrics[task] ??= rubric);
      if (rubric !== first) mixed ??= { task, rubrics: new Set([first]) };
      if (mixed?.task === task) mixed.rubrics.add(rubric);
    }
  }
  return [
    describeNearMisses(runs, { numbers, keys }),
    all.some(({ table }) => table.hasWords(GROUP)) &&
      "In a training run, both rollouts of a pair come from one group: the same task at the same step.",
    mixed !== null &&
      `Runs with different reward functions are not paired with each other: ${[...mixed.rubrics].join(" against ")}.`,
  ].filter((note) => note !== false);
}

export function validationNotes({ rows, leftOut }: Pick<ExportSummary, "rows" | "leftOut">): string[] {
  return rows === 0 && Object.keys(leftOut).join() === "validation"
    ? [
        "These are all validation rollouts. To train on them anyway, pass --include validation, or choose Include More in the editor.",
      ]
    : [];
}

export function scoreNotes(unrewardedRows: number, rows: number): string[] {
  return unrewardedRows === 0
    ? []
    : [
        `${grouped(unrewardedRows)} of ${plural(rows, "row")} scored 0 or less, and SFT would imitate them too. To leave them out, filter by score or set a minimum score (--min-score).`,
      ];
}

export function labelNotes(undesirableRows: Map<string, number>, rows: number): string[] {
  return Array.from(
    undesirableRows,
    ([name, count]) =>
      `In ${grouped(count)} of ${plural(rows, "row")}, ${name} is false. In KTO data that marks a bad reply, and SFT would imitate it too. To leave them out, filter by ${name}:true.`,
  );
}

export function conversationNotes(hasReasoning: boolean): string[] {
  return [
    "TRL ignores the `train` masks: it would train on the prefix too. Use these rows only with a trainer that reads them.",
    hasReasoning &&
      "Qwen's templates also drop the reasoning of every turn before the last user message. Exporting one row per turn keeps it.",
  ].filter((note) => note !== false);
}

/** `groups` counts tasks that share a prompt as one. `moved` counts the tasks that changed sides as a result. */
export function splitNotes(
  { rows, heldOutRows, tasks }: Pick<ExportSummary, "rows" | "heldOutRows" | "tasks">,
  groups: number,
  moved: number,
): string[] {
  if (rows === 0) return [];
  if (groups === 1 && tasks > 1)
    return [
      `All ${plural(tasks, "task")} have the same prompt, and a hold-out never shares a prompt with its training file. So they cannot be split.`,
    ];
  if (heldOutRows === 0)
    return [
      "No task fell into the hold-out, so there is no second file. Raise --holdout, or use another --seed.",
    ];
  if (heldOutRows === rows)
    return ["Every task fell into the hold-out. Lower --holdout, or use another --seed."];
  return moved === 0
    ? []
    : [
        `${plural(moved, "task")} moved to the same file as another task with the same prompt. An export of fewer runs may split them differently, so use these two files together.`,
      ];
}
