import { type Command, Option } from "commander";
import { DEFAULT_GAP, INCLUDABLE, SHAPES } from "../core/export/options";
import type { AnalysisFlags } from "./analysis";
import { collect, count, finiteNumber, margin, positiveNumber } from "./arguments";
import type { ExplainFlags } from "./explain";
import type { ExportFlags } from "./export";
import { collectRun, orPulledRun } from "./pulled-run";
import type { Terminal } from "./terminal";
import type { CountFlags } from "./count";
import type { CompareFlags } from "./compare";

const RUNS = "runs, or folders of them; RUN@A..B selects steps A to B of a training run";

export function defineAnalysis(program: Command, terminal: Terminal): void {
  program
    .command("search")
    .description("find rollouts by text and by field")
    .argument(
      "<query>",
      `such as 'score<0.5 said:"skip the tests"'; put -- before a query that starts with -`,
    )
    .argument("<paths...>", RUNS, collectRun)
    .option("--json", "print JSON, one match per line")
    .action(async (query: string, paths: string[], flags: AnalysisFlags) =>
      (await import("./search")).search(terminal, query, paths, flags),
    );

  program
    .command("count")
    .description("count rollouts by a field, with their mean reward and the percentage that match a query")
    .argument("<paths...>", RUNS, collectRun)
    .option("--by <field>", "such as step, split, flag, task or a reward part")
    .option(
      "--bin-size <width>",
      "group a numeric field, such as step, into bins of this width",
      positiveNumber,
    )
    .option("--filter <query>", "also count the rollouts that match this search query")
    .option("--json", "print JSON")
    .action(async (paths: string[], flags: CountFlags) =>
      (await import("./count")).count(terminal, paths, flags),
    );

  program
    .command("weak-spots")
    .description(
      "find the slices (by source, phase, tag, flag or length) that score significantly lower or higher",
    )
    .argument("<paths...>", RUNS, collectRun)
    .option("--king <name>", "slice this Albedo king's scores across all its duels")
    .option("--by <field>", "slice by this field or metric instead of the defaults (repeatable)", collect)
    .option("--json", "print JSON")
    .action(async (paths: string[], flags: AnalysisFlags) =>
      (await import("./analysis")).weakSpots(terminal, paths, flags),
    );

  program
    .command("compare")
    .description("compare two runs task by task, rank many, or gate a candidate against its baseline")
    .argument(
      "<runs...>",
      "two runs (the difference is first minus second); with --baseline, any number of runs or folders",
      collectRun,
    )
    .addOption(
      new Option(
        "--by <field>",
        "also compare two runs within each value of a task's field, such as data_source",
      ).conflicts(["baseline", "steps", "report"]),
    )
    .option("--baseline <run>", "rank the runs, each with its difference from this one")
    .option("--steps", "rank each validation step of a training run (default baseline: its first)")
    .option(
      "--fail-if-worse <margin>",
      "exit with 3 unless a drop of this size is ruled out and 95% of the baseline's tasks are paired",
      margin,
    )
    .addOption(
      new Option(
        "--split <split>",
        "which split of a training run to use (default: validation, if the runs share its tasks)",
      ).choices(["train", "validation"]),
    )
    .option("--json", "print JSON")
    .action(async (runs: string[], flags: CompareFlags) =>
      (await import("./compare")).compare(terminal, runs, {
        ...flags,
        baseline: flags.baseline && orPulledRun(flags.baseline),
      }),
    );

  program
    .command("explain")
    .description("find what a model does more or less often, when that began, and whether it is rewarded")
    .argument(
      "<runs...>",
      "a training run or a duel; or two runs or ranges of steps (RUN@A..B), the earlier first",
      collectRun,
    )
    .option(
      "--filter <query>",
      "compare the rollouts that match this query with the rest, such as 'score<0.5'",
    )
    .addOption(
      new Option("--split <split>", "which split of a training run to use (default: train)").choices([
        "train",
        "validation",
      ]),
    )
    .option("--json", "print JSON")
    .action(async (runs: string[], flags: ExplainFlags) =>
      (await import("./explain")).explainRuns(terminal, runs, flags),
    );

  program
    .command("export")
    .description("write rollouts as training data or as a table")
    .argument("<paths...>", RUNS, collectRun)
    .addOption(new Option("--as <shape>", "the row format").choices(SHAPES).makeOptionMandatory())
    .option("--out <file>", "a .jsonl file; for a table also .csv, .parquet or .arrow")
    .option("--filter <query>", "export only the rollouts that match this search query")
    .option("--min-score <score>", "the minimum score of a rollout to train on", finiteNumber)
    .option(
      "--min-gap <gap>",
      `the minimum score gap between chosen and rejected (default: ${DEFAULT_GAP})`,
      finiteNumber,
    )
    .option("--conversations", "write whole conversations with loss masks (TRL ignores the masks)")
    .option("--text", "add each rollout's prompt, reasoning and reply to a table")
    .option(
      "--include <kind>",
      `include rollouts that are skipped by default (repeatable): ${INCLUDABLE.join(", ")}`,
      collect,
    )
    .option(
      "--holdout <share>",
      "put this fraction of the tasks in a second file, NAME.holdout.SUFFIX",
      finiteNumber,
    )
    .option("--seed <number>", "the random seed for --holdout (default: 0)", count)
    .option("--keep-secrets", "do not redact keys, tokens and passwords")
    .option("--dry-run", "print a preview without writing anything")
    .option("--force", "replace the files if they exist")
    .option("--json", "print JSON")
    .action(async (paths: string[], flags: ExportFlags) =>
      (await import("./export")).exportRuns(terminal, paths, flags),
    );
}
