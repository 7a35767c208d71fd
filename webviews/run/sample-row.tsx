import type { VNode } from "preact";
import { difference, reward } from "../../src/core/rollouts/attempt-list";
import type { AttemptSummary } from "../../src/core/rollouts/model";
import { formatReward } from "../../src/core/rollouts/wording";
import { joinParts, signed } from "../../src/lib/text";
import { Icon } from "../common/controls";
import { flagTone, signTone } from "./tones";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

export function DuelRow({ attempt, isPending }: { attempt: AttemptSummary; isPending: boolean }): VNode {
  const { id, label, repeat, rollouts, flags } = attempt;
  const gap = difference(attempt);
  const marks = [
    ...rollouts.flatMap(({ side, flags: own }) =>
      own.map(({ name }) => ({ name, text: `${side} ${name}`, isOwn: side === rollouts[0]?.side })),
    ),
    ...flags.map(({ name }) => ({ name, text: name, isOwn: true })),
  ].filter(({ name }) => flagTone(name) !== "plain");
  const missing = isPending ? (
    <span title="Pending until indexing ends">…</span>
  ) : (
    <span title="Not scored">–</span>
  );
  return (
    <div class="sample-row" title={joinParts([id, ...marks.map(({ text }) => text)], "\n")}>
      <span class="sample-name">
        <span class="sample-label">{label}</span>
        <span class="muted">{repeat}</span>
        <Verdicts attempt={attempt} />
        {marks[0] && (
          <span class={`sample-mark ${marks[0].isOwn ? flagTone(marks[0].name) : "muted"}`}>
            {marks[0].isOwn ? marks[0].name : marks[0].text}
          </span>
        )}
      </span>
      {rollouts.map(({ id: side, score }) => (
        <span key={side} class="number">
          {score?.toFixed(2) ?? missing}
        </span>
      ))}
      <span class={`number ${signTone(gap)}`}>{gap === null ? missing : signed(gap, 2)}</span>
    </div>
  );
}

/** `follows`: the row above it is of the same task. */
export function EpisodeRow({ attempt, follows }: { attempt: AttemptSummary; follows: boolean }): VNode {
  const { label, repeat, rollouts, flags, size } = attempt;
  const marks = [...flags, ...rollouts.flatMap((rollout) => rollout.flags)]
    .map(({ name }) => name)
    .filter((name) => flagTone(name) !== "plain");
  const tokens = size?.tokens ?? null;
  return (
    <div
      class={`sample-row episode-row ${follows ? "follows" : ""}`}
      title={joinParts([`${label} ${repeat}`, ...marks], "\n")}
    >
      <span class="sample-name">
        <span class="task-label">{label}</span>
        <span class="muted">{repeat}</span>
        <Verdicts attempt={attempt} />
        {marks[0] && <span class={`sample-mark ${flagTone(marks[0])}`}>{marks[0]}</span>}
      </span>
      <span class="number">{formatReward(reward(attempt), 2)}</span>
      <span class="number muted">{size?.replies}</span>
      <span class="number muted">{tokens === null ? "–" : COMPACT.format(tokens)}</span>
    </div>
  );
}

function Verdicts({ attempt: { marks = {}, rollouts } }: { attempt: AttemptSummary }): VNode {
  return (
    <>
      {Object.entries(marks).map(([rollout, { verdict, note }]) => (
        <span
          key={rollout}
          role="img"
          class={verdict === null ? "muted" : verdict === "keep" ? "good" : "bad"}
          aria-label={`${rollout}: ${verdict ?? "note"}`}
          title={joinParts([rollout, verdict, note])}
        >
          <Icon name={verdict === null ? "note" : verdict === "keep" ? "thumbsup" : "thumbsdown"} />
          {rollouts.length > 1 && <span class="sample-mark">{rollout.slice(0, 1)}</span>}
        </span>
      ))}
    </>
  );
}
