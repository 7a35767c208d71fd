import type { VNode } from "preact";
import type { Duel, Rewards, RunCard, RunOverview } from "../../src/core/rollouts/run";
import {
  AUDIT_WORDS,
  cardTitle,
  certainty,
  describeMargin,
  describeMean,
  formatReward,
  hasAudit,
  headline,
  points,
} from "../../src/core/rollouts/wording";
import { grouped, joinParts, oneLine, plural } from "../../src/lib/text";
import { Badge, IconButton } from "../common/controls";
import { CopyButton } from "../common/links";
import { api } from "./api";
import { AUDIT_TONES, OUTCOME_TONES } from "./tones";

interface HeaderProps {
  run: RunOverview;
  onShowVerdict: () => void;
  onShowFiles: () => void;
}

export function Header({ run, onShowVerdict, onShowFiles }: HeaderProps): VNode {
  const { duel, rewards, indexing, findings } = run;
  const audit = duel?.audit ?? rewards?.audit;
  const card = headline(run);
  const noise = duel && certainty(duel, card.bar);
  return (
    <header class="run-header">
      <div class="page-header">
        <h1 title={card.model ?? undefined}>{oneLine(cardTitle(card))}</h1>
        {card.episodes ? (
          <RewardFigures name={card.name} rewards={rewards} />
        ) : (
          <DuelFigures card={card} duel={duel} />
        )}
        <span class="badges">
          {noise && noise.level !== "beyond-noise" && (
            <button type="button" onClick={onShowVerdict}>
              <Badge tone="warning" title={noise.explanation}>
                {noise.word}
              </Badge>
            </button>
          )}
          {rewards && rewards.failedEpisodes > 0 && (
            <button type="button" onClick={onShowVerdict}>
              <Badge tone="warning">
                {grouped(rewards.failedEpisodes)} of {grouped(rewards.episodes)} failed
              </Badge>
            </button>
          )}
          {hasAudit(run) && (
            <button type="button" onClick={onShowVerdict}>
              <Badge tone={audit ? AUDIT_TONES[audit.status] : "plain"} title={audit?.summary}>
                audit: {audit ? AUDIT_WORDS[audit.status] : "pending"}
              </Badge>
            </button>
          )}
          {findings.length > 0 && (
            <button type="button" onClick={onShowFiles}>
              <Badge tone={findings.some(({ severity }) => severity === "error") ? "bad" : "warning"}>
                {plural(findings.length, "problem")}
              </Badge>
            </button>
          )}
          {card.isSample && (
            <Badge tone="plain" title="Every model, task and score in this run is invented.">
              sample data
            </Badge>
          )}
          {indexing !== null && <span class="muted number">indexing, {Math.floor(indexing * 100)}%</span>}
        </span>
      </div>
      <CopyButton label="Copy the run's id" text={card.id} />
      {card.episodes && !card.episodes.isDataset && run.attemptCount > 0 && (
        <IconButton
          icon="cloud-upload"
          label="Push to Prime Intellect…"
          onClick={() => void api.call("pushRun", null)}
        />
      )}
      {card.website && (
        <IconButton
          icon="link-external"
          label="Open on the website"
          onClick={() => void api.call("openWebsite", null)}
        />
      )}
      {indexing !== null && <progress aria-label="Indexing" value={indexing} />}
    </header>
  );
}

function DuelFigures({ card, duel }: { card: RunCard; duel: Duel | null }): VNode {
  return (
    <>
      <span class={`outcome ${OUTCOME_TONES[card.outcome]}`}>
        {card.outcome === "unknown" ? "no verdict" : card.outcome}
      </span>
      <span class="muted">{joinParts([card.pass, card.status])}</span>
      {card.margin !== null && (
        <>
          <strong class="number" title="The challenger's score and the king's, out of 100">
            {points(card.scoreChallenger)} vs {points(card.scoreKing)}
          </strong>
          <span>{describeMargin(card, duel)}</span>
        </>
      )}
    </>
  );
}

function RewardFigures({ name, rewards }: { name: string; rewards: Rewards | null }): VNode {
  const hasFailed = rewards && rewards.withoutFailed.rollouts < rewards.all.rollouts;
  return (
    <>
      <span class="muted">{oneLine(name)}</span>
      {rewards?.all.mean != null && (
        <span>
          reward <strong class="number">{describeMean(rewards.all)}</strong>
        </span>
      )}
      {hasFailed && <span>without failed {formatReward(rewards.withoutFailed.mean)}</span>}
    </>
  );
}
