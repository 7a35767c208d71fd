import { finding, type FindingCode, placeAt } from "../findings/finding";
import type { HealthLimits } from "./health-limits";
import { ENTROPY_COLLAPSE, LENGTH_COLLAPSE } from "./health-rules/collapse-rules";
import { FORMAT_ONLY, KL, TRUNCATION, ZERO_VARIANCE } from "./health-rules/limit-rules";
import { nonFiniteFinder, whereValuesStop } from "./health-rules/non-finite";
import { type NotJudged, type Rule, type TrainingKind, type Verdict } from "./health-rules/rule";
import { LOSS_DIVERGENCE, REWARD_COLLAPSE } from "./health-rules/setback-rules";
import { trackFinder } from "./health-rules/tracks";
import { kindOf } from "./health-rules/training-kind";
import { EVAL_LOSS, VALIDATION_GAP } from "./health-rules/validation-rules";
import { LOSS_ZERO, ZERO_GRADIENT } from "./health-rules/zero-rules";
import type { History } from "./history";
import { loggedKeys, signalKeys } from "./signal-keys";
import type { SignalName } from "./signals";
import type { NamedSignals } from "./signals-named";
import { unplacedRemarks } from "./skipped";
import type { Coverage, Health, Trouble } from "./views";

/** Each rule checks each launch separately, including abandoned steps, and reports where the problem starts. */

const RULES: Rule[] = [
  ZERO_VARIANCE,
  ENTROPY_COLLAPSE,
  LENGTH_COLLAPSE,
  KL,
  TRUNCATION,
  ZERO_GRADIENT,
  FORMAT_ONLY,
  EVAL_LOSS,
  REWARD_COLLAPSE,
  VALIDATION_GAP,
  LOSS_DIVERGENCE,
  LOSS_ZERO,
];

/** Undefined where the rule does not apply. */
type Outcome = Verdict | NotJudged | null | undefined;

/** The rows of one launch that a message is about. */
interface Span {
  launch: number;
  firstRow: number;
  lastRow: number;
}

/** What a message needs to know about the rows, which may be a log's or a table of rollouts'. */
interface JudgedRows extends Pick<History, "steps" | "launches" | "stepSource" | "abandoned"> {
  placeOf: (row: number) => { file: string; line: number };
}

export function healthOf(history: History, limits: HealthLimits, named: NamedSignals = {}): Health {
  const keysOf = (signal: SignalName): string[] => signalKeys(history, signal, named);
  const tracksIn = trackFinder(history, keysOf);
  const nonFiniteIn = nonFiniteFinder(history, keysOf, limits.window);
  const troubles: Trouble[] = [];
  const remarks = unplacedRemarks(history);
  const kinds = new Set<TrainingKind>();
  const outcomes = RULES.map((): Outcome[] => []);
  let stopped: string | null = null;

  for (const [launch, rows] of history.launches.entries()) {
    const tracks = tracksIn(rows);
    for (const found of nonFiniteIn(rows, tracks.track("loss_scale"))) {
      const span = { ...found, launch };
      const statement = `${when(history, span)}, ${found.words}.`;
      if (found.isFault)
        troubles.push(
          trouble(history, "training-non-finite", span, statement, found.keys, found.recoveredAt),
        );
      else remarks.push(statement);
    }
    if (launch === history.launches.length - 1) stopped = whereValuesStop(history, rows, tracks.track);
    const kind = kindOf(tracks);
    const judged = { ...tracks, kind };
    kinds.add(kind);
    for (const [at, rule] of RULES.entries()) {
      const applies = rule.appliesTo.includes(kind) || rule.alsoApplies?.(judged);
      const outcome = applies ? rule.judge(judged, limits) : undefined;
      outcomes[at]?.push(outcome);
      if (outcome && "words" in outcome) troubles.push(troubleFrom(history, rule.code, launch, outcome));
    }
  }
  const coverage = coverageOf(outcomes, kinds);
  const code = "training-non-finite";
  if (stopped !== null && !troubles.some((found) => found.code === code && !found.hasRecovered))
    coverage.unchecked.unshift({ code, name: `NaN or infinity (${stopped})`, hasReason: true });
  else if (loggedKeys(history).length > 0) coverage.checked.unshift({ code, name: "NaN or infinity" });
  return { troubles, remarks, ...coverage };
}

/** `outcomes` is indexed by rule, then by launch. */
function coverageOf(outcomes: Outcome[][], kinds: Set<TrainingKind>): Coverage {
  const coverage: Coverage = {
    kinds: [...kinds].filter((kind) => kind !== "unknown"),
    checked: [],
    unchecked: [],
    inapplicable: [],
  };
  for (const [at, { code, name }] of RULES.entries()) {
    const own = outcomes[at] ?? [];
    const isJudged = own.some((outcome) => outcome === null || (outcome && "words" in outcome));
    const gaps = own.filter((outcome) => outcome !== undefined && outcome !== null && "because" in outcome);
    // A check that passed in an earlier launch says nothing about the current one.
    const latestGap = gaps.at(-1) === own.at(-1) ? gaps.at(-1) : undefined;
    if (isJudged && latestGap) {
      const reason = latestGap.because ?? "not logged";
      coverage.unchecked.push({ code, name: `${name} (${reason} in launch ${own.length})`, hasReason: true });
    } else if (isJudged) coverage.checked.push({ code, name });
    else if (gaps.length === 0 && !kinds.has("unknown")) coverage.inapplicable.push({ code, name });
    else {
      const reason =
        gaps.length === 0
          ? "kind of training unknown"
          : gaps.findLast(({ because }) => because !== null)?.because;
      coverage.unchecked.push(
        reason ? { code, name: `${name} (${reason})`, hasReason: true } : { code, name },
      );
    }
  }
  return coverage;
}

export function troubleFrom(
  history: JudgedRows,
  code: FindingCode,
  launch: number,
  verdict: Verdict,
): Trouble {
  const { track, stretches, words, hasRecovered } = verdict;
  const spans = stretches.map(({ first, end }) => ({
    launch,
    firstRow: track.rows[first] ?? 0,
    lastRow: track.rows[end - 1] ?? 0,
  }));
  const first = spans[0] as Span;
  const last = spans.at(-1) as Span;
  const times = spans.length > 2 ? `${spans.length - 1} more times, most recently` : "again";
  const again = last === first ? "" : ` It happens ${times} ${stepsOf(history, last)}.`;
  const recoveredAt = hasRecovered ? (track.rows[stretches.at(-1)?.end ?? 0] ?? null) : null;
  return trouble(history, code, first, `${when(history, first)}, ${words}.${again}`, track.keys, recoveredAt);
}

function trouble(
  history: JudgedRows,
  code: FindingCode,
  span: Span,
  statement: string,
  metrics: string[],
  recoveredAt: number | null,
): Trouble {
  const { steps, launches } = history;
  const ending =
    recoveredAt !== null
      ? `The run recovers from step ${steps[recoveredAt]}.`
      : span.launch === launches.length - 1
        ? "The run has not recovered."
        : "That launch did not recover.";
  const { file, line } = history.placeOf(span.firstRow);
  return {
    ...finding(code, placeAt(file, line), `${statement} ${ending}`),
    metrics,
    from: steps[span.firstRow] ?? 0,
    to: steps[span.lastRow] ?? 0,
    hasRecovered: recoveredAt !== null,
    isAbandoned: history.abandoned?.[span.firstRow] === 1,
  };
}

/** "From step 20 to 60 (estimated) of launch 2" */
function when(history: JudgedRows, span: Span): string {
  const steps = stepsOf(history, span);
  const estimated = history.stepSource === "estimated" ? " (estimated)" : "";
  const launch = history.launches.length > 1 ? ` of launch ${span.launch + 1}` : "";
  return `${steps.charAt(0).toUpperCase()}${steps.slice(1)}${estimated}${launch}`;
}

function stepsOf({ steps }: JudgedRows, { firstRow, lastRow }: Span): string {
  return steps[firstRow] === steps[lastRow]
    ? `at step ${steps[firstRow]}`
    : `from step ${steps[firstRow]} to ${steps[lastRow]}`;
}
