import type { VNode } from "preact";
import { type Band, type Rule, ruleFault, solvedOnce } from "../../src/core/seta/rule";
import type { Outcome, TaskSetOverview } from "../../src/core/seta/views";
import { grouped, joinParts, plural } from "../../src/lib/text";
import { Link, Notice } from "../common/controls";
import { Choice } from "../common/fields";
import { useQuery } from "../common/use-query";
import { api } from "./api";
import { ModelBand } from "./model-band";

interface RulePanelProps {
  set: TaskSetOverview;
  revision: number;
  /** Null until the user changes something. The file's own decisions are shown till then. */
  draft: Rule | null;
  onDraft: (rule: Rule | null) => void;
}

const USUAL_ATTEMPTS = 16;

export function RulePanel({ set, revision, draft, onDraft }: RulePanelProps): VNode {
  const {
    value: outcome,
    error,
    isStale,
  } = useQuery([revision, draft], () => api.call("getOutcome", { rule: draft }));
  const [names, attempts] = [set.models.map(({ model }) => model), set.attempts ?? USUAL_ATTEMPTS];
  const rule = draft ?? set.rule ?? solvedOnce(names, attempts);
  const change = (changes: Partial<Rule>): void => onDraft({ ...rule, ...changes });
  const bandOf = (model: string): Band | undefined => rule.bands.find((band) => band.model === model);
  const setBand = (model: string, band: Band | undefined): void =>
    change({ bands: names.flatMap((name) => (name === model ? band : bandOf(name)) ?? []) });
  const fault = ruleFault(rule);
  return (
    <div class="rule-panel">
      <div class="bands">
        {set.models.map(({ model, prefix }, at) => (
          <ModelBand
            key={model}
            {...{ model, prefix, attempts }}
            band={bandOf(model)}
            histogram={outcome?.histograms[at]}
            onChange={(band) => setBand(model, band)}
          />
        ))}
      </div>
      <div class="rule" role="group" aria-label="Rule">
        <span>In its band</span>
        <Choice
          label="Which models must be in their band"
          value={rule.match}
          options={[
            ["any", "any model"],
            ["all", "all models"],
          ]}
          onChange={(match) => change({ match })}
        />
        <label for="least-graded">Least graded</label>
        <input
          id="least-graded"
          type="number"
          title="A model with fewer graded attempts is not in its band"
          min={0}
          step={1}
          value={rule.minGraded}
          onInput={({ currentTarget: { value, validity } }) =>
            value !== "" && validity.valid && change({ minGraded: Number(value) })
          }
        />
        <span>Missing attempts</span>
        <Choice
          label="How missing attempts count"
          value={rule.missing}
          options={[
            ["ignore", "are left out"],
            ["fail", "are failures"],
            ["pass", "are successes"],
          ]}
          onChange={(missing) => change({ missing })}
        />
        <span>Never tried</span>
        <Choice
          label="Tasks with no recorded attempts"
          value={rule.unrecorded}
          options={[
            ["drop", "are not kept"],
            ["keep", "are kept"],
          ]}
          onChange={(unrecorded) => change({ unrecorded })}
        />
        <div class="rule-result">
          {error !== null && <Notice tone="bad">{error}</Notice>}
          {fault !== null ? (
            <Notice tone="warning">The rule {fault}.</Notice>
          ) : (
            outcome && <Count outcome={outcome} isDraft={draft !== null} isStale={isStale} />
          )}
          <p class="rule-actions">
            {set.selection !== null && draft && fault === null && outcome?.kept !== 0 && (
              <button type="button" class="primary" onClick={() => void api.call("saveSelection", { rule })}>
                Save as Selection…
              </button>
            )}
            {draft ? (
              <Link onClick={() => onDraft(null)}>Reset</Link>
            ) : (
              <span class="muted">Drag a band to try a rule.</span>
            )}
            {set.selection === null && draft && <span class="muted">To save a rule, open a selection.</span>}
          </p>
        </div>
      </div>
    </div>
  );
}

function Count({
  outcome,
  isDraft,
  isStale,
}: {
  outcome: Outcome;
  isDraft: boolean;
  isStale: boolean;
}): VNode {
  const { kept, dropped, unrecorded, added, removed } = outcome;
  return (
    <p class="rule-count number" role="status" aria-busy={isStale}>
      <strong>{grouped(kept)} kept</strong>{" "}
      <span class="muted">
        {isDraft ? `+${grouped(added)} −${grouped(removed)} against this file` : "as recorded"}
      </span>
      <br />
      {joinParts([
        `${grouped(dropped)} dropped`,
        unrecorded > 0 && `${plural(unrecorded, "task")} never tried`,
      ])}
    </p>
  );
}
