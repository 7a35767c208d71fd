import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Mark } from "../../src/core/rollouts/model";
import type { AttemptView, RolloutView } from "../../src/core/rollouts/viewer-api";
import { describeError } from "../../src/lib/errors";
import { joinParts } from "../../src/lib/text";
import { api } from "./api";

/** Marks are made in the order of the keys, on what was selected at each key, however far behind the page is. */

type Target = { owner: AttemptView; rollout: RolloutView } | undefined;

export interface Marking {
  toggle: (position: number, verdict: "keep" | "drop") => void;
  editNote: (position: number) => void;
}

const KEYS: Record<string, "keep" | "drop" | undefined> = { k: "keep", d: "drop" };

let queue: Promise<unknown> = Promise.resolve();

function inTurn(find: () => Promise<Target>, act: (mark: Mark, label: string) => Mark | undefined): void {
  queue = queue
    .then(async () => {
      const target = await find();
      if (!target) return;
      const { owner, rollout } = target;
      const next = act(owner.marks?.[rollout.id] ?? { verdict: null, note: "" }, rollout.label);
      if (!next) return;
      const mark = next.verdict === null && next.note === "" ? null : next;
      await api.call("setMark", { attempt: owner.id, rollout: rollout.id, mark });
    })
    .catch((error: unknown) =>
      api.call("warn", { message: `The mark was not saved. ${describeError(error)}` }),
    );
}

/** The first column's keys are K, D and N, and the second's the same with Shift. */
export function useMarking(find: (position: number) => Promise<Target>): {
  marking: Marking;
  noteBar: VNode | null;
} {
  const [note, setNote] = useState<{ find: () => Promise<Target> } | null>(null);
  const marking: Marking = {
    toggle: (position, verdict) =>
      inTurn(
        () => find(position),
        (mark) => ({ ...mark, verdict: mark.verdict === verdict ? null : verdict }),
      ),
    editNote: (position) => setNote({ find: () => find(position) }),
  };
  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
      if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
      const [key, position] = [event.key.toLowerCase(), Number(event.shiftKey)];
      const verdict = KEYS[key];
      if (verdict) marking.toggle(position, verdict);
      else if (key === "n") marking.editNote(position);
      else return;
      event.preventDefault();
    };
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  });
  return { marking, noteBar: note && <NoteBar find={note.find} onClose={() => setNote(null)} /> };
}

function NoteBar({ find, onClose }: { find: () => Promise<Target>; onClose: () => void }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [label, setLabel] = useState<string | null>(null);
  const isCancelled = useRef(false);
  useLayoutEffect(() => {
    const box = input.current;
    if (!box) return undefined;
    box.focus();
    inTurn(find, ({ note }, name) => {
      box.value = joinParts([note, box.value], " ");
      setLabel(name);
      return undefined;
    });
    return () =>
      inTurn(find, (mark) =>
        isCancelled.current || mark.note === box.value ? undefined : { ...mark, note: box.value },
      );
  }, [find]);
  const onKeyDown = ({ key }: KeyboardEvent): void => {
    isCancelled.current = key === "Escape";
    if (key === "Enter" || key === "Escape") document.querySelector<HTMLElement>(".virtual-list")?.focus();
  };
  return (
    <label class="note-bar">
      {label === null ? "Note" : `Note on ${label}`}
      <input
        ref={input}
        placeholder="Enter saves, and Escape cancels"
        onKeyDown={onKeyDown}
        onBlur={onClose}
      />
    </label>
  );
}
