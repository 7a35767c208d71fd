import { UsageError, UserError } from "../../lib/errors";
import { figure } from "../../lib/text";
import { findSection } from "../rollouts/section-names";
import type { History, RateOptions } from "./options";
import type { RatedTask, TaskRates } from "./rates";
import { type GivenRule, judge, type Rule, ruleFor } from "./rule";
import type { Verdict } from "./summary";

export interface Decision {
  kept: boolean;
  reason: Verdict;
}

export function decideTask(rule: Rule, only: History | undefined, task: RatedTask): Decision {
  const judgement = judge(rule, task.counts);
  const isWanted = only === undefined || task.history === only;
  return isWanted || !judgement.kept ? judgement : { kept: false, reason: "other-history" };
}

/** Throws unless some attempt has a value. */
export function assertRated({ tasks, heldOut, range }: TaskRates, options: RateOptions): void {
  const { by = "score", split, steps, env } = options;
  if (tasks.length === 0 && heldOut.length > 0 && !steps && env === undefined)
    throw new UserError(
      "These runs have only validation tasks, which are kept out of a training set. To choose among them anyway, pass --split validation.",
    );
  if (tasks.length === 0) {
    const flags = [split && "--split", steps && "--steps", env !== undefined && "--env"].filter(Boolean);
    throw new UserError(
      flags.length > 0
        ? `No rollout is left to rate. Check ${flags.join(" and ")}.`
        : "These runs have no rollouts.",
    );
  }
  if (!range)
    throw new UserError(
      `No rollout in these runs has a ${by}, apart from any that the harness failed to run. Name another field with --by, or add scores with --labels.`,
    );
}

export function assertHistories({ hasHistories }: TaskRates, by = "score"): void {
  if (!hasHistories)
    throw new UsageError(
      `--only needs passes and failures, but ${by} has graded values. Set a pass threshold with --pass-at, or name a pass/fail field with --by.`,
    );
}

export function resolveRule({ models, range }: TaskRates, given: GivenRule): Rule {
  const bands = given.bands.length > 0 ? given.bands : [{ model: null, min: -Infinity, max: Infinity }];
  const rule = ruleFor({ ...given, bands }, models, (name) => {
    const found = findSection(models, name);
    if (found !== null) return found;
    throw new UsageError(
      `"${name}" does not match exactly one model in these runs. The models are: ${models.join(", ")}.`,
    );
  });
  for (const [index, { model, min, max }] of rule.bands.entries()) {
    if (min > max) throw new UsageError(`The band ${min}:${max} is empty. Put the lower end first.`);
    if (rule.bands.findIndex((other) => other.model === model) !== index)
      throw new UsageError(`There are two bands for ${model}. Keep one.`);
  }
  if (rule.missing !== "ignore" && range && (range.low < 0 || range.high > 1))
    throw new UsageError(
      `--missing ${rule.missing} counts a missing rollout as ${rule.missing === "pass" ? 1 : 0}, but the values range from ${figure(range.low)} to ${figure(range.high)}. Set a pass threshold with --pass-at.`,
    );
  return rule;
}
