import { describeCheck } from "../core/replay/gates/check";
import type {
  G2Options,
  GateResult,
  PackagingOptions,
  SelectOptions,
  SelectResult,
} from "../core/replay/gates/gate-jobs";
import { weightedKl } from "../core/replay/gates/selection";
import {
  checkpointName,
  describeGain,
  describeGate,
  formatGain,
  formatKl,
  gateTitle,
  remarksOnChoice,
} from "../core/replay/results/wording";
import { scoreJob, type ScoreOptions, type ScoreResult } from "../core/replay/score/score-job";
import { oneLine, plural } from "../lib/text";
import { gateJson, scoreJson, selectionJson } from "./replay-json";
import type { Terminal } from "./terminal";

/** Each command prints its outcome on the first line, which the editor shows when the task ends. */

const GATE_FAILED = 3;

export interface JsonFlag {
  json?: boolean;
}

export interface GateFlags extends JsonFlag {
  exitCode?: boolean;
}

export async function score(terminal: Terminal, options: ScoreOptions & JsonFlag): Promise<void> {
  const { split, out = "", details = "" } = options;
  const result = await scoreJob(options, terminal.jobContext());
  const { ledger, shortfalls, summary, worst, detailsError } = result;
  if (options.json) terminal.printJson(scoreJson(options, result));
  else printScore(terminal, split, result);
  if (!summary) {
    if (shortfalls.some((shortfall) => shortfall.split === split)) process.exitCode = 1;
    return;
  }
  terminal.note(`Wrote ${out}${worst && detailsError === null ? ` and ${details}` : ""}.`);
  if (detailsError !== null)
    terminal.fail(`The summary was written, but the details file was not. ${detailsError}`);
  if (ledger === null) return;
  terminal.note(
    `The one attempt at ${split} is now spent. Keep ${ledger} with any copy of the dataset, since it records that this split was scored.`,
  );
  for (const { message } of shortfalls) terminal.note(message);
}

function printScore(terminal: Terminal, split: string, result: ScoreResult): void {
  const { rounds, requests, ledger, shortfalls, summary, worst, remarks, earlierScore } = result;
  const size = `${plural(rounds, "round")} of ${plural(requests, "request")}`;
  if (!summary) {
    terminal.print(`The inputs are valid: ${split} has ${size}.`);
    terminal.print(
      ledger === null || earlierScore !== null
        ? "Nothing was scored."
        : "Nothing was scored, and the attempt is not spent.",
    );
    if (earlierScore !== null) terminal.print(oneLine(earlierScore));
    for (const line of [...shortfalls.map(({ message }) => message), ...remarks])
      terminal.print(oneLine(line));
    return;
  }
  const { metrics } = summary;
  const name = `${checkpointName(summary)}${summary.package_identity === null ? "" : ", packaged,"}`;
  terminal.print(oneLine(`${name} on ${split}: ${describeGain(metrics)} over ${size}.`));
  terminal.printTable([
    [
      "Accepted per round",
      `${metrics.candidate?.toFixed(3) ?? ""}, against K2's ${metrics.k2?.toFixed(3) ?? ""}`,
    ],
    ["Worst request", `${formatGain(metrics.worst_request_gain)}${worst ? ` (${worst.request})` : ""}`],
    ["KL, candidate", metrics.kl_candidate.map(formatKl).join("  ")],
    ["KL, baseline", metrics.kl_baseline.map(formatKl).join("  ")],
  ]);
}

export async function selectDev(
  terminal: Terminal,
  summaries: string[],
  flags: Omit<SelectOptions, "summaries"> & JsonFlag,
): Promise<void> {
  const { selectJob } = await import("../core/replay/gates/gate-jobs");
  const result = await selectJob({ ...flags, summaries });
  if (flags.json) terminal.printJson(selectionJson(result, flags.out));
  else printSelection(terminal, result);
  terminal.note(`Wrote ${flags.out}.`);
}

function printSelection(terminal: Terminal, { ranking }: SelectResult): void {
  const ranked = ranking.map(({ summary }) => summary);
  const [chosen] = ranked;
  if (!chosen) return;
  terminal.print(
    oneLine([`Selected ${checkpointName(chosen)}.`, ...remarksOnChoice(chosen, ranked)].join(" ")),
  );
  const rows = ranking.map(({ file, summary }) => [
    checkpointName(summary),
    formatKl(weightedKl(summary.metrics.kl_candidate)),
    formatGain(summary.metrics.gain),
    file,
  ]);
  terminal.printTable([["checkpoint", "weighted KL", "gain", "summary"], ...rows], [1, 2]);
}

export async function g2(terminal: Terminal, options: G2Options & GateFlags): Promise<void> {
  const { g2Job } = await import("../core/replay/gates/gate-jobs");
  printGate(terminal, "g2", await g2Job(options), options);
}

export async function packagingGate(
  terminal: Terminal,
  options: PackagingOptions & GateFlags,
): Promise<void> {
  const { packagingJob } = await import("../core/replay/gates/gate-jobs");
  printGate(terminal, "packaging", await packagingJob(options, terminal.jobContext()), options);
}

function printGate(
  terminal: Terminal,
  gate: "g2" | "packaging",
  result: GateResult,
  { out, exitCode, json }: GateFlags & { out: string },
): void {
  if (json) terminal.printJson(gateJson(gate, result, out));
  else {
    terminal.print(`${gateTitle(gate)}: ${describeGate(result)}.`);
    terminal.printTable(
      result.checks.map((check) => ["", check.passes ? "pass" : "FAIL", describeCheck(check)]),
    );
  }
  terminal.note(`Wrote ${out}.`);
  if (exitCode && !result.passes) process.exitCode = GATE_FAILED;
}
