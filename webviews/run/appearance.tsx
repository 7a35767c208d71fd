import { createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Audit, RunOverview } from "../../src/core/rollouts/overview";
import { cardTitle, describeMean, formatReward } from "../../src/core/rollouts/wording";
import { isDuelOverview } from "../../src/core/sources/albedo/duel";
import { joinParts, oneLine, plural } from "../../src/lib/text";
import { duelAppearance } from "./albedo/duel-appearance";
import type { FieldColumn } from "./list-columns";
import { SummaryTab } from "./summary-tab";

/** The parts of the viewer that a source may supply. */
export interface RunAppearance {
  title: string;
  /** The run's result, shown next to the title. */
  figures: VNode;
  /** A caveat about the result. */
  caution: { word: string; explanation: string } | null;
  audit: Audit | "pending" | null;
  hasWebsite: boolean;
  /** The run's files have published hashes, and can be pulled again. */
  isPulled: boolean;
  /** The tab about the run as a whole. */
  summary: {
    label: string;
    opensFirst: boolean;
    render(revision: string, onOpenAttempt: (attempt: string) => void): VNode;
  };
  list: {
    /** The heading of the first column. */
    heading: string;
    /** Labels differ only at the end, and each attempt has several sides. */
    hasIdLabels: boolean;
    columns: FieldColumn[];
    defaultSort: string;
  };
}

/** The run has steps, but no training rollouts. */
export const HasOnlyValidation = createContext(false);

/** The only place where the viewer depends on a run's source. */
export function appearanceOf(run: RunOverview): RunAppearance {
  return isDuelOverview(run) ? duelAppearance(run) : defaultAppearance(run);
}

const COLUMNS: FieldColumn[] = [
  { field: "score", label: "Reward", meaning: "the mean reward of its trainable agents", isScore: true },
  { field: "turns", label: "Replies", meaning: "the number of replies (turns, in a filter)" },
  { field: "tokens", label: "Tokens", meaning: "the tokens used by all agents" },
];

/** For lm-eval, where a run has many benchmarks, and a rollout has at most one turn and no token count. */
const BENCHMARK_COLUMNS: FieldColumn[] = [
  { field: "benchmark", label: "Benchmark", meaning: "its benchmark", isText: true },
  { field: "score", label: "Score", meaning: "its first metric", isScore: true },
];

function defaultAppearance(run: RunOverview): RunAppearance {
  return {
    title: cardTitle(run.card),
    figures: <RewardFigures run={run} />,
    caution: null,
    audit: run.rewards?.audit ?? null,
    hasWebsite: false,
    isPulled: false,
    summary: {
      label: "Summary",
      opensFirst: false,
      render: (revision) => <SummaryTab run={run} revision={revision} />,
    },
    list: {
      heading: "Task",
      hasIdLabels: false,
      columns: run.card.source === "lm-eval" ? BENCHMARK_COLUMNS : COLUMNS,
      // Episodes are written as they finish, so they must be sorted to group them by task.
      defaultSort: run.card.steps || run.card.source === "lm-eval" ? "file" : "label",
    },
  };
}

function RewardFigures({ run: { card, rewards } }: { run: RunOverview }): VNode {
  const { name, steps, count, noun, meanReward } = card;
  const hasFailed = rewards && rewards.withoutFailed.rollouts < rewards.all.rollouts;
  const mean =
    rewards?.all.mean != null ? describeMean(rewards.all) : meanReward !== null && formatReward(meanReward);
  // For a run with both splits, the mean is over the training rollouts.
  const isValidation = useContext(HasOnlyValidation);
  const whose = isValidation ? "validation" : "training";
  return (
    <>
      {name !== cardTitle(card) && <span class="muted">{oneLine(name)}</span>}
      {steps && (
        <span class="number">
          {joinParts([plural(steps.count, "step"), count !== null && plural(count, noun)])}
        </span>
      )}
      {mean && (
        <span title={steps ? `The mean of the ${whose} rollouts of all steps` : undefined}>
          {steps && `${whose} `}reward <strong class="number">{mean}</strong>
        </span>
      )}
      {hasFailed && <span>without failed {formatReward(rewards.withoutFailed.mean)}</span>}
    </>
  );
}
