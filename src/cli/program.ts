import { Command, CommanderError, Option } from "commander";
import { version } from "../../package.json";
import { CancelledError, describeError, isAbort, UsageError } from "../lib/errors";
import { printable } from "../lib/text";
import { defineAnalysis } from "./analysis-commands";
import { addMapOption, binSize, byteCount, collect, count, seconds } from "./arguments";
import type { CheckFlags } from "./check";
import type { MetricsFlags } from "./metrics";
import type { PullFlags } from "./pull";
import type { PushFlags } from "./push";
import { defineIntegrations, defineReading } from "./reading-commands";
import { defineReplay } from "./replay-commands";
import { addReportOption } from "./report-option";
import type { RunsFlags } from "./runs";
import { defineSeta } from "./seta-commands";
import type { ShowFlags } from "./show";
import { defineTasks } from "./tasks-command";
import { type TaskHost, Terminal } from "./terminal";

const LIMIT = "override a threshold of the training health checks, such as kl=2 (repeatable)";
const LABELS =
  "join a file of per-rollout labels (an id column, plus columns that become fields) (repeatable)";
const TAKE_LABELS = ["tasks", "show", "search", "count", "weak-spots", "compare", "explain", "export"];
const SIGNAL = "name the logged key to use for a training signal, such as reward=env/score (repeatable)";
const TAKE_REPORT = ["show", "compare", "explain"];
const TAKE_RUNS = [
  "ls",
  "cat",
  "tasks",
  "show",
  "search",
  "count",
  "weak-spots",
  "compare",
  "explain",
  "export",
  "check",
];

/** The headings of `--help` and their commands, in the order shown. */
const HELP_GROUPS = {
  "Read runs and logs:": ["ls", "show", "cat", "metrics"],
  "Analyse and gate:": ["search", "count", "explain", "compare", "weak-spots", "check"],
  "Build training data:": ["export", "tasks"],
  "Agents, editors and shells:": ["mcp", "lsp", "completion"],
  "Albedo evals:": ["runs", "pull"],
  "Other tools and services:": ["push", "choose-report", "seta", "replay"],
};

export async function runProgram(argv: string[]): Promise<void> {
  await run(new Terminal(), () => argv.slice(2));
}

export async function runTask(definition: Record<string, unknown>, host: TaskHost): Promise<number> {
  const { taskArguments } = await import("./task");
  await run(new Terminal(host), (program) => taskArguments(program, definition));
  return Number(process.exitCode ?? 0);
}

/** Exit codes: 0 for success, 1 for an error, 2 for bad usage, 3 for a candidate that failed its gate. */
async function run(terminal: Terminal, argumentsFor: (program: Command) => string[]): Promise<void> {
  try {
    const program = defineProgram(terminal);
    await program.parseAsync(argumentsFor(program), { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
      return;
    }
    const isPlainCancel = isAbort(error) && !(error instanceof CancelledError);
    terminal.fail(isPlainCancel ? "Cancelled. Run the same command again to resume." : describeError(error));
    if (error instanceof UsageError) process.exitCode = 2;
    if (process.env.ROLLSCOPE_DEBUG) console.error(error);
  }
}

export function defineProgram(terminal: Terminal): Command {
  const program = new Command("rollscope")
    .description(
      "Read, search and compare the rollouts and training logs of language-model post-training runs and evals, " +
        "from verl, TRL, prime-rl, Inspect, lm-eval, Harbor, verifiers and more.\n\n" +
        "Start with `rollscope ls FOLDER`, then `rollscope show RUN`.",
    )
    .version(version)
    .showHelpAfterError("Add --help to see the usage.")
    .configureOutput({
      writeOut: (text) => terminal.write("stdout", text),
      writeErr: (text) => terminal.write("stderr", printable(text)),
    })
    .exitOverride();

  withSiteOptions(
    program
      .command("runs")
      .description("list the Albedo dashboard: king, running eval, queue, finished and failed runs")
      .argument(
        "[words...]",
        "show only the rows that contain every word, such as an id, a hotkey, a model or a result",
      )
      .option("--all", "list every row, even in a terminal")
      .option("--offline", "show the dashboard as it was last loaded")
      .option("--json", "print JSON"),
  ).action(async (words: string[], flags: RunsFlags) =>
    (await import("./runs")).runs(terminal, words, flags),
  );

  withSiteOptions(
    program
      .command("pull")
      .description("download Albedo eval runs, and check each file against the verdict's SHA-256")
      .argument("[runs...]", "a run id, a submission id, a prefix of either, or a link")
      .option("--out <folder>", "the folder to download into, with a subfolder per run", "evals")
      .option("--sibling-passes", "also pull the submission's other passes")
      .option("--only <key>", "pull only this file, such as GENERATED_SAMPLES (repeatable)", collect)
      .option("--force", "download again even if the local copy is intact")
      .option("--all", "pull every finished and failed run on the dashboard")
      .option("--wait", "wait for a queued or running submission, then pull it")
      .option("--poll <seconds>", "how often --wait checks (default: 30)", seconds)
      .option("--json", "print JSON"),
  ).action(async (runs: string[], flags: PullFlags) => (await import("./pull")).pull(terminal, runs, flags));

  defineReading(program, terminal);

  program
    .command("show")
    .description("print a run's result, its audit, and its scores by step or by rollout")
    .argument(
      "<run>",
      "a run's folder or any of its files, RUN@A..B for a range of steps, RUN@NAME for one environment or agent, or an id prefix of a run in ./evals",
    )
    .option("--log <path>", "check the step means against this training log, or folder of logs")
    .option("--json", "print JSON")
    .action(async (path: string, flags: ShowFlags) => (await import("./show")).show(terminal, path, flags));

  program
    .command("choose-report")
    .description("list the SWE-bench reports that could belong to a run, or choose the one to score it with")
    .argument("<run>", "a folder of mini-swe-agent's or SWE-agent's trajectories")
    .argument("[choice]", "a report's name from the list, or part of one")
    .action(async (path: string, report?: string) =>
      (await import("./choose-report")).choose(terminal, path, report),
    );

  program
    .command("push")
    .description(
      "send a verifiers or prime-rl run to Prime Intellect, after a preview; an interrupted push resumes",
    )
    .argument("<run>", "a run's folder, or its traces.jsonl or results.jsonl")
    .option("--env <owner/name>", "the published environment to file it under")
    .option("--only <environment>", "send only this one of the run's environments")
    .addOption(
      new Option(
        "--split <name>",
        "for a training run, push its validation or its training rollouts (default: validation)",
      ).choices(["validation", "train"]),
    )
    .option("--model <name>", "the model, for a run that does not record it")
    .option("--yes", "send without asking")
    .option("--dry-run", "stop after the preview")
    .option("--max-payload-bytes <bytes>", "the size limit of a request (default: 26214400)", byteCount)
    .option("--drop-images", "strip inline images from a rollout that is too large")
    .option("--skip-oversized", "skip a rollout that is too large")
    .option("--keep-secrets", "do not redact text that looks like a key or token")
    .option("--team <id>", "the team to push to, or personal for your own account")
    .option("--context <name>", "the saved `prime` context to take the API key, URL and team from")
    .option("--again", "create a new evaluation, even if this run was pushed before")
    .option(
      "--expect-sha256 <digest>",
      "send only if the run's sha256 still matches this one, from --dry-run --json",
    )
    .option("--json", "print JSON")
    .action(async (path: string, flags: PushFlags) => (await import("./push")).push(terminal, path, flags));

  program
    .command("metrics")
    .description("print the metrics in training logs, binned by step, and run health checks")
    .argument("<paths...>", "logs, folders or run manifests")
    .option("--bin-size <steps>", "the number of steps per bin (default: 10)", binSize)
    .option("--limit <name=number>", LIMIT, collect)
    .option("--signal <name=key>", SIGNAL, collect)
    .option("--key <key>", "add a column with this logged key's mean per bin (repeatable)", collect)
    .option("--json", "print JSON")
    .addOption(new Option("--csv", "print the bins as CSV").conflicts("json"))
    .action(async (paths: string[], flags: MetricsFlags) =>
      (await import("./metrics")).metrics(terminal, paths, flags),
    );

  defineSeta(program, terminal);
  defineAnalysis(program, terminal);
  defineTasks(program, terminal);
  defineReplay(program, terminal);
  for (const command of program.commands.filter((own) => TAKE_LABELS.includes(own.name())))
    command.option("--labels <file>", LABELS, collect);

  program
    .command("check")
    .description("check every run, log, selection and gate under these paths, and exit with 1 on any error")
    .argument("<paths...>", "files or folders")
    .option(
      "--require <gate>",
      "also exit with 1 unless this gate exists and passes: g2, packaging or evals (repeatable)",
      collect,
    )
    .option("--limit <name=number>", LIMIT, collect)
    .option("--signal <name=key>", SIGNAL, collect)
    .option(
      "--strict",
      "also exit with 1 for a warning, or a run that is unfinished or has too few files to audit",
    )
    .option("--json", "print JSON")
    .action(async (paths: string[], flags: CheckFlags) =>
      (await import("./check")).check(terminal, paths, flags),
    );

  defineIntegrations(program, terminal);
  program
    .command("lsp")
    .description("run the language server, which reports the findings of `check` in any editor")
    .option("--stdio", "use standard input and output (the default)")
    .addOption(new Option("--clientProcessId <pid>").hideHelp())
    .action(async () => (await import("../server/main")).serve());

  for (const command of program.commands) if (TAKE_RUNS.includes(command.name())) addMapOption(command);
  for (const command of program.commands) if (TAKE_REPORT.includes(command.name())) addReportOption(command);
  groupHelp(program);
  return program;
}

function groupHelp(program: Command): void {
  const groups = Object.entries(HELP_GROUPS);
  const order = groups.flatMap(([, names]) => names);
  for (const command of program.commands)
    command.helpGroup(groups.find(([, names]) => names.includes(command.name()))?.[0] ?? "Commands:");
  // Commander lists commands and their groups in the order of this array.
  (program.commands as Command[]).sort(
    (one, other) => order.indexOf(one.name()) - order.indexOf(other.name()),
  );
  program.commandsGroup("Help:").helpCommand(true);
}

function withSiteOptions(command: Command): Command {
  return command
    .option(
      "--dashboard-url <url>",
      "use this dashboard.json; the first one that loads is used (repeatable)",
      collect,
    )
    .option(
      "--timeout <seconds>",
      "give up on a connection that stays silent for this long (default: 30)",
      seconds,
    )
    .option(
      "--retries <count>",
      "how many times to retry after a failure (default: 4; for the dashboard, 2)",
      count,
    );
}
