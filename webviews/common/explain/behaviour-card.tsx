import type { VNode } from "preact";
import type { ExplainResult, SideRollouts } from "../../../src/core/explain/api";
import type { Advantage, Behaviour, Example } from "../../../src/core/explain/model";
import { describeInterval, percent, signedReward, titleOf } from "../../../src/core/explain/wording";
import { allOf } from "../../../src/core/query/query";
import type { StepRange } from "../../../src/core/rollouts/card";
import { formatReward } from "../../../src/core/rollouts/wording";
import type { WatchActions } from "../../../src/core/watch/model";
import { capitalized, joinParts, oneLine, plural, printable } from "../../../src/lib/text";
import { Badge, Notice } from "../controls";
import { CopyButton } from "../links";
import { listRequest, type OnShow, RolloutsLink, sideLabels } from "./rollouts-link";
import { ShareCurve } from "./share-curve";

interface CardProps {
  behaviour: Behaviour;
  result: ExplainResult;
  onShow: OnShow;
  /** Set only if the run has steps. */
  onWatch?: WatchActions["watchQuery"];
}

const SHOWN_PARTS = 4;

export function BehaviourCard({ behaviour, result, onShow, onWatch }: CardProps): VNode {
  const { query, detail, peak, onset, curve, advantage, warning, alongside, examples } = behaviour;
  const { explanation } = result;
  const [beforeLabel, afterLabel] = sideLabels(explanation);
  const title = oneLine(titleOf(behaviour), 200);
  const atSteps = ({ from, to }: StepRange): SideRollouts => ({
    ...result.after,
    steps: { from, to, split: result.after.steps?.split },
  });
  const shares = [
    { label: beforeLabel, share: behaviour.before, rollouts: result.before },
    ...(peak ? [{ label: describeSteps(peak.steps), share: peak.share, rollouts: atSteps(peak.steps) }] : []),
    { label: afterLabel, share: behaviour.after, rollouts: result.after },
  ];
  const commonest = shares.reduce((best, one) => (one.share > best.share ? one : best)).rollouts;
  const link = (rollouts: SideRollouts, text: string): VNode => (
    <RolloutsLink {...{ rollouts, query, onShow }}>{text}</RolloutsLink>
  );
  const openExample = ({ path, attempt, rollout, turn, step }: Example): void =>
    onShow({
      path,
      attempt,
      rollout,
      turn: turn ?? undefined,
      filter: allOf([query, result.within]),
      steps: step === null ? undefined : { from: step, to: step, split: commonest.steps?.split },
    });
  return (
    <article class={`behaviour ${warning ? "warned" : ""}`} aria-label={title}>
      <div class="behaviour-head">
        <h3>{link(commonest, title)}</h3>
        {advantage?.isRewarded && <Badge tone={warning ? "warning" : "plain"}>rewarded</Badge>}
        {advantage?.isPenalised && <Badge tone="plain">penalised</Badge>}
        {peak && (
          <Badge tone="plain">
            {peak.share > behaviour.before ? "came and went" : "dipped and recovered"}
          </Badge>
        )}
        <span class="spacer" />
        {onWatch && (
          <button
            type="button"
            class="toggle"
            title="Chart how often this occurs at each step, next to the training metrics"
            onClick={() => onWatch({ query: allOf([query, result.within]), name: behaviour.label })}
          >
            Watch
          </button>
        )}
        <CopyButton label="Copy its query" text={query} />
      </div>
      {warning && (
        <Notice tone="warning">
          This may be a reward hack: it is rising and rewarded, while {printable(warning)}.
        </Notice>
      )}
      <div class="behaviour-figures">
        <div class="behaviour-facts">
          <dl class="shares">
            {shares.map(({ label, share, rollouts }) => (
              <div key={label}>
                <dt class="muted">{oneLine(label, 40)}</dt>
                <dd class="number">{link(rollouts, percent(share))}</dd>
                <dd class="share-bar" aria-hidden="true">
                  <span style={{ width: `${100 * share}%` }} />
                </dd>
              </div>
            ))}
          </dl>
          {onset !== null && (
            <p>Starts to change at {link(atSteps({ from: onset, to: onset }), `step ${onset}`)}.</p>
          )}
          {detail && <p>{capitalized(oneLine(detail))}.</p>}
          {advantage ? (
            <p>
              {isClear(advantage) ? "Advantage:" : "No clear advantage:"}{" "}
              <strong>{link(commonest, signedReward(advantage.value))}</strong> within a group{" "}
              <span class="muted">
                ({describeInterval(advantage)}, in {plural(advantage.groups, "group")})
              </span>
              <PartAdvantages behaviour={behaviour} />
            </p>
          ) : (
            <p class="muted">
              Its advantage is unknown: too few groups have rollouts both with and without it.
            </p>
          )}
          {alongside.length > 0 && <p class="muted">Comes with: {oneLine(alongside.join("; "), 400)}</p>}
        </div>
        {curve.length > 1 && (
          <ShareCurve
            behaviour={behaviour}
            label={title}
            sides={[explanation.before.steps, explanation.after.steps]}
            onOpen={(step) => onShow(listRequest(atSteps({ from: step, to: step }), query))}
          />
        )}
      </div>
      <ul class="examples" aria-label="Examples">
        {examples.map((example) => (
          <li key={`${example.attempt} ${example.rollout}`}>
            <ExampleButton example={example} onOpen={() => openExample(example)} />
          </li>
        ))}
      </ul>
    </article>
  );
}

/** Significant parts come first, because a run may have dozens of metrics. */
function PartAdvantages({ behaviour: { partAdvantages } }: { behaviour: Behaviour }): VNode | null {
  if (partAdvantages.length === 0) return null;
  const sorted = partAdvantages.toSorted((one, other) => Number(isClear(other)) - Number(isClear(one)));
  const rest = sorted.slice(SHOWN_PARTS).map(({ name, value }) => `${oneLine(name)} ${signedReward(value)}`);
  return (
    <span class="part-earnings">
      By reward part:{" "}
      {sorted.slice(0, SHOWN_PARTS).map((part, at) => (
        <span key={part.name} title={describeInterval(part)}>
          {at > 0 && ", "}
          {oneLine(part.name, 40)}{" "}
          <span class={isClear(part) ? "clear" : "muted"}>{signedReward(part.value)}</span>
        </span>
      ))}
      {rest.length > 0 && <span title={rest.join("\n")}>, and {rest.length} more</span>}
    </span>
  );
}

function ExampleButton({ example, onOpen }: { example: Example; onOpen: () => void }): VNode {
  const { step, score, excerpt, length } = example;
  const { lead, marked, tail } = excerpt;
  return (
    <button type="button" class="example" title="Open this rollout" onClick={onOpen}>
      <span class="example-place number">
        {joinParts([
          step !== null && `step ${step}`,
          score === null ? "no score" : `score ${formatReward(score)}`,
        ])}
      </span>
      <span class="example-text">
        {printable(lead)}
        {marked && <mark>{printable(marked)}</mark>}
        {printable(tail)}
        {(lead + marked + tail).trim() === "" && <em>No text</em>}
        {length !== null && <span class="muted"> ({length})</span>}
      </span>
    </button>
  );
}

function describeSteps({ from, to }: StepRange): string {
  return from === to ? `Step ${from}` : `Steps ${from} to ${to}`;
}

function isClear({ isRewarded, isPenalised }: Advantage): boolean {
  return isRewarded || isPenalised;
}
