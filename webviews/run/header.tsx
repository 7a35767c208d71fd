import type { VNode } from "preact";
import type { RunOverview } from "../../src/core/rollouts/overview";
import { AUDIT_WORDS } from "../../src/core/rollouts/wording";
import { grouped, oneLine, plural } from "../../src/lib/text";
import { Badge, IconButton } from "../common/controls";
import { CopyButton } from "../common/links";
import { ReportButton } from "../common/report-button";
import { api } from "./api";
import { LogLinkLine } from "./log-link";
import { AUDIT_TONES } from "./tones";
import type { RunAppearance } from "./appearance";

interface HeaderProps {
  run: RunOverview;
  appearance: RunAppearance;
  /** The ids of the visible rollouts. */
  getShown: () => string[];
  onShowSummary: () => void;
  onShowFiles: () => void;
}

export function Header({ run, appearance, getShown, onShowSummary, onShowFiles }: HeaderProps): VNode {
  const { card, rewards, indexing, isFromSummaries, findings } = run;
  const { audit, caution } = appearance;
  return (
    <header class="run-header">
      <div class="page-header">
        <h1 title={card.model ?? undefined}>{oneLine(appearance.title)}</h1>
        {appearance.figures}
        <span class="badges">
          {caution && (
            <button type="button" onClick={onShowSummary}>
              <Badge tone="warning" title={caution.explanation}>
                {caution.word}
              </Badge>
            </button>
          )}
          {rewards && rewards.failedAttempts > 0 && (
            <button type="button" onClick={onShowSummary}>
              <Badge tone="warning">
                {grouped(rewards.failedAttempts)} of {grouped(rewards.attempts)} failed
              </Badge>
            </button>
          )}
          {audit && (
            <button type="button" onClick={onShowSummary}>
              <Badge
                tone={audit === "pending" ? "plain" : AUDIT_TONES[audit.status]}
                title={audit === "pending" ? undefined : audit.summary}
              >
                audit: {audit === "pending" ? audit : AUDIT_WORDS[audit.status]}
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
            <Badge tone="plain" title="Every model, task and score in this run is synthetic.">
              sample data
            </Badge>
          )}
          {indexing !== null && <span class="muted number">indexing, {Math.floor(indexing * 100)}%</span>}
          {isFromSummaries && indexing === null && (
            <span class="muted" role="status">
              reading stop reasons and reply counts…
            </span>
          )}
        </span>
        {card.steps && <LogLinkLine isIndexed={indexing === null} />}
      </div>
      <CopyButton label="Copy the run's id" text={card.id} />
      <ReportButton of="this run" subject={() => ({ command: "show", runs: [], rollout: getShown() })} />
      {card.canPush && run.attemptCount > 0 && (
        <IconButton
          icon="cloud-upload"
          label="Push to Prime Intellect…"
          onClick={() => void api.call("pushRun", null)}
        />
      )}
      {appearance.hasWebsite && (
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
