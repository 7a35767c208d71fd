import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { AttemptView, RolloutView, TurnView } from "../../src/core/rollouts/viewer-api";
import { oneLine, plural } from "../../src/lib/text";
import { Fold, Notice } from "../common/controls";
import { sharedPrefix, stepsAfter } from "./steps";
import { flagTone } from "./tones";
import { TurnBlock } from "./turn";

export interface Column {
  rollout: RolloutView;
  turns: TurnView[];
}

/** The replies that the user has asked to see. A new object each time, so that a second click jumps again. */
export interface Citation {
  attempt: string;
  rollout: string;
  replies: number[];
}

interface ConversationProps {
  view: AttemptView;
  columns: Column[];
  unfolded: boolean;
  citation: Citation | null;
}

export function Conversation({ view, columns, unfolded, citation }: ConversationProps): VNode {
  const root = useRef<HTMLDivElement>(null);
  const visited = useRef<Citation | null>(null);
  // After every render, because the cited column may still be loading at the click.
  useLayoutEffect(() => {
    const target = visited.current === citation ? null : root.current?.querySelector<HTMLElement>(".cited");
    if (!target) return;
    visited.current = citation;
    // `scrollIntoView` would move the editor's own frame too.
    const pane = target.closest(".scroll");
    const heads = pane?.querySelector(".column-heads");
    pane?.scrollBy(0, target.getBoundingClientRect().top - (heads ?? pane).getBoundingClientRect().bottom);
    target.focus({ preventScroll: true });
  });

  const prefix = sharedPrefix(columns.map(({ turns }) => turns));
  const prefixOwner = columns.find(({ turns }) => turns[0] === prefix[0])?.rollout.id ?? "";
  const steps = columns.map(({ turns }) => stepsAfter(prefix.length, turns));
  const task = prefix.find(({ role }) => role === "user")?.text.start.slice(0, 400);
  return (
    <div ref={root}>
      {view.flags.map(({ name, detail }) => (
        <Notice key={name} tone="warning">
          {detail}
        </Notice>
      ))}
      {prefix.length > 0 && (
        <Fold
          class="prefix"
          open={false}
          label={`Shared prefix, ${plural(prefix.length, "turn")}`}
          preview={oneLine(task ?? "")}
        >
          {prefix.map((turn) => (
            <TurnBlock
              key={turn.index}
              attempt={view.id}
              rollout={prefixOwner}
              turn={turn}
              unfolded={unfolded}
            />
          ))}
        </Fold>
      )}
      {columns.some(({ rollout }) => rollout.absence !== null || rollout.flags.length > 0) && (
        <div class="columns">
          {columns.map(({ rollout }, position) => (
            <RolloutNotes key={position} rollout={rollout} />
          ))}
        </div>
      )}
      {Array.from({ length: Math.max(0, ...steps.map(({ length }) => length)) }, (_, row) => (
        <div key={row} class="columns">
          {columns.map(({ rollout }, position) => {
            const turns = steps[position]?.[row] ?? [];
            const reply = turns.find((turn) => turn.reply !== null)?.reply ?? null;
            const isCited =
              citation?.rollout === rollout.id && reply !== null && citation.replies.includes(reply);
            const key = `${position} ${rollout.id}`;
            if (turns.length === 0) return <div key={key} class="step empty" />;
            return (
              <article
                key={key}
                class={isCited ? "step cited" : "step"}
                tabIndex={-1}
                aria-label={`${rollout.label}, reply ${reply ?? row + 1}`}
              >
                <span class="step-side">{rollout.label}</span>
                <span class="step-number number">{reply}</span>
                <div class="step-turns">
                  {turns.map((turn) => (
                    <TurnBlock
                      key={turn.index}
                      attempt={view.id}
                      rollout={rollout.id}
                      turn={turn}
                      unfolded={unfolded}
                    />
                  ))}
                </div>
              </article>
            );
          })}
        </div>
      ))}
    </div>
  );
}

/** The badges in words, since a tooltip is out of reach of the keyboard. */
function RolloutNotes({ rollout: { label, absence, flags } }: { rollout: RolloutView }): VNode {
  const notes = flags.filter(({ name }) => name !== "failed" || absence === null);
  return (
    <div class={absence === null && notes.length === 0 ? "rollout-notes empty" : "rollout-notes"}>
      <span class="step-side">{label}</span>
      {absence !== null && (
        <Notice tone={notes.length < flags.length ? "warning" : "plain"}>{absence}</Notice>
      )}
      {notes.map(({ name, detail }) => (
        <Notice key={name} tone={flagTone(name) === "plain" ? "plain" : "warning"}>
          {detail}
        </Notice>
      ))}
    </div>
  );
}
