import type { ComponentChildren, VNode } from "preact";
import type { Compared, ExplainRequest, ExplainResult } from "../../../src/core/explain/api";
import type { Excursion, SideView } from "../../../src/core/explain/model";
import { describeBehaviour, describeFollowUp, percent } from "../../../src/core/explain/wording";
import type { StepRange } from "../../../src/core/rollouts/card";
import type { ReportSubject } from "../../../src/core/view-actions";
import type { WatchActions } from "../../../src/core/watch/model";
import type { Progress } from "../../../src/core/jobs/progress";
import { oneLine, printable } from "../../../src/lib/text";
import { IconButton, Link, Notice } from "../controls";
import { Section } from "../page";
import { ReportButton } from "../report-button";
import { Scroller } from "../scroller";
import { Table } from "../table";
import { BehaviourCard } from "./behaviour-card";
import { type OnShow, RolloutsLink, sideLabels } from "./rollouts-link";
import { ScoreTable } from "./score-table";
import type { Explaining } from "./use-explanation";
import "./explain.css";

interface WhatChangedProps {
  explaining: Explaining;
  onShow: OnShow;
  onWatch?: WatchActions["watchQuery"];
  onCompare?: (compared: Compared) => void;
  /** The controls that choose what is compared. */
  controls: ComponentChildren;
  /** A prompt for whatever the user still has to choose. */
  hint?: string | null;
}

const LABEL = "What changed";

/** The What changed tab, for one run or two. */
export function WhatChanged({
  explaining,
  onShow,
  onWatch,
  onCompare,
  controls,
  hint,
}: WhatChangedProps): VNode {
  const { state, request, subject, cancel, restart } = explaining;
  const again = (text: string): VNode => <Link onClick={keepingFocus(restart)}>{text}</Link>;
  return (
    <>
      <div class="tools explain-tools">
        {controls}
        <span class="spacer" />
        <span role="status" class="explain-outdated">
          {state?.status === "done" && state.isOutdated && <>There are newer rollouts. {again("Refresh")}</>}
        </span>
        {request && state?.status === "done" && (
          <ReportButton of="what changed" subject={() => explainSubject(request, state.result)} />
        )}
        <IconButton icon="refresh" label="Compare again" onClick={restart} />
      </div>
      <Scroller label={LABEL} subject={subject} class="what-changed">
        <div class="page">
          {hint && <Notice tone="plain">{hint}</Notice>}
          {state?.status === "running" && (
            <Working progress={state.progress} onCancel={keepingFocus(cancel)} />
          )}
          {state?.status === "cancelled" && <Notice tone="plain">Cancelled. {again("Start again")}</Notice>}
          {state?.status === "failed" && (
            <Notice tone="bad">
              {printable(state.message)} {again("Try again")}
            </Notice>
          )}
          {state?.status === "done" && <Result result={state.result} {...{ onShow, onWatch, onCompare }} />}
        </div>
      </Scroller>
    </>
  );
}

/** For a link that disappears when clicked, which would otherwise lose the focus. */
export function keepingFocus(action: () => void): () => void {
  return () => {
    document.querySelector<HTMLElement>(".scroll.what-changed")?.focus();
    action();
  };
}

function Working({ progress, onCancel }: { progress: Progress; onCancel: () => void }): VNode {
  const { message, fraction } = progress;
  return (
    <div class="explain-progress">
      <p>
        <span aria-live="polite">{oneLine(message)}…</span> <Link onClick={onCancel}>Cancel</Link>
      </p>
      {/* An element keeps its last value, so an indeterminate stage needs a new element. */}
      <progress
        key={fraction === null}
        aria-label="Progress"
        {...(fraction !== null && { value: fraction })}
      />
    </div>
  );
}

function Result({
  result,
  onShow,
  onWatch,
  onCompare,
}: { result: ExplainResult } & Pick<WhatChangedProps, "onShow" | "onWatch" | "onCompare">): VNode {
  const { explanation } = result;
  const { summary, behaviours, taskChanges, notes, kind, excursion } = explanation;
  const warned = behaviours.flatMap((one) => (one.warning ? describeBehaviour(one, explanation) : []));
  return (
    <>
      <section class="explain-summary" aria-label="In short">
        {summary.map((sentence, at) =>
          warned.includes(sentence) ? (
            <Notice key={at} tone="warning">
              {oneLine(sentence)}
            </Notice>
          ) : (
            <Sentence key={at} text={oneLine(sentence)} {...{ excursion, onCompare }} />
          ),
        )}
      </section>
      <ScoreTable result={result} onShow={onShow} />
      {behaviours.length > 0 && (
        <Section title={kind === "query" ? "What sets them apart" : "Behaviours"}>
          {behaviours.map((behaviour) => (
            <BehaviourCard key={behaviour.query} {...{ behaviour, result, onShow, onWatch }} />
          ))}
          <p class="muted">
            A behaviour's advantage is the mean score with it minus the mean score without it, among one
            model's rollouts of the same task. This is a correlation: the behaviour may only accompany what is
            rewarded.
          </p>
        </Section>
      )}
      {taskChanges.length > 0 && (
        <Section title="In the prompts">
          <Table
            label="Phrases in the prompts"
            columns={["Phrase", ...sideLabels(explanation)]}
            rows={taskChanges.map((change) => [
              oneLine(change.label, 120),
              ...(["before", "after"] as const).map((side) => (
                <RolloutsLink key={side} rollouts={result[side]} query={change.query} onShow={onShow}>
                  {percent(change[side])}
                </RolloutsLink>
              )),
            ])}
          />
        </Section>
      )}
      {notes.length > 0 && (
        <section aria-label="Notes">
          {notes.map((note) => (
            <Notice key={note} tone="plain">
              {printable(note)}
            </Notice>
          ))}
        </section>
      )}
    </>
  );
}

/** Links the comparison that the sentence suggests, if any. */
function Sentence({
  text,
  excursion,
  onCompare,
}: { text: string; excursion: Excursion | null } & Pick<WhatChangedProps, "onCompare">): VNode {
  if (!excursion || !onCompare) return <p>{text}</p>;
  const followUp = describeFollowUp(excursion);
  const [lead, tail] = text.split(followUp);
  if (tail === undefined) return <p>{text}</p>;
  const compare = (): void =>
    onCompare({ kind: "ranges", before: excursion.earlier, after: excursion.steps });
  return (
    <p>
      {lead}
      <Link onClick={keepingFocus(compare)}>{followUp}</Link>
      {tail}
    </p>
  );
}

/** The `explain` command that reproduces what a view shows. */
function explainSubject(request: ExplainRequest, { explanation, filter }: ExplainResult): ReportSubject {
  const { before, after } = explanation;
  const address = ({ path, env }: SideView, steps?: StepRange): string =>
    path + (request.env !== undefined && env ? `@${env}` : "") + (steps ? `@${steps.from}..${steps.to}` : "");
  const runs =
    request.kind === "runs"
      ? [address(before), address(after)]
      : request.kind === "ranges"
        ? [address(before, request.before), address(after, request.after)]
        : [address(after, request.kind === "span" ? request.steps : undefined)];
  return { command: "explain", runs, split: request.split, filter: filter ?? undefined };
}
