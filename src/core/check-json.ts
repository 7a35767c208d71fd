import { displayPath } from "../lib/paths";
import { joinParts, plural } from "../lib/text";
import { gateCheckJson } from "./analysis/compare-json";
import type { CheckResult } from "./check";
import type { EvaluatedGate } from "./eval-gates/model";
import { findingJson } from "./findings/finding-json";
import type { CheckedRun } from "./training/check";

/** The output of `check --json`. `errors` are the failures that have no location in a file. */
export function checkJson(result: CheckResult, errors: string[]): object {
  const { findings, partial, unfinished, sourceless, trainingRuns, evalGates } = result;
  return {
    checked: describeChecked(result),
    findings: findings.map(findingJson),
    errors,
    eval_gates: evalGates.flatMap(({ gates }) => gates.map(evalGateJson)),
    unaudited: [...partial, ...sourceless],
    unfinished,
    unchecked: checksByRun(trainingRuns, "unchecked"),
    inapplicable: checksByRun(trainingRuns, "inapplicable"),
  };
}

export function describeChecked({ counts, gates, evalGates, trainingRuns }: CheckResult): string {
  const { runs, trainingSources, selections, replayFiles, gateFiles } = counts;
  return joinParts(
    [
      (runs > 0 || replayFiles + trainingSources + selections + gateFiles === 0) && plural(runs, "run"),
      trainingSources > 0 && plural(trainingRuns.length, "training run"),
      selections > 0 && plural(selections, "selection"),
      gateFiles > 0 && plural(evalGates.flatMap((file) => file.gates).length, "eval gate"),
      replayFiles > 0 && `${plural(replayFiles, "replay file")} with ${plural(gates.length, "gate result")}`,
    ],
    " and ",
  );
}

function evalGateJson({ name, place, candidate, baseline, outcome, checks, notes }: EvaluatedGate): object {
  return {
    name,
    file: displayPath(place.file),
    candidate: displayPath(candidate),
    baseline: baseline && displayPath(baseline),
    passed: outcome === "pass",
    outcome,
    checks: checks.map(gateCheckJson),
    notes,
  };
}

function checksByRun(runs: CheckedRun[], which: "unchecked" | "inapplicable"): object[] {
  return runs.flatMap(({ name, files, [which]: checks }) =>
    checks.length > 0 ? { name, files, codes: checks.map(({ code }) => code) } : [],
  );
}
