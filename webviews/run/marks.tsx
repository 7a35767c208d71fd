import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Mark } from "../../src/core/rollouts/model";
import { IconButton } from "../common/controls";
import { api } from "./api";
import type { Column } from "./columns";

const VERDICTS = [
  { verdict: "keep", key: "k", icon: "thumbsup", label: "Keep" },
  { verdict: "drop", key: "d", icon: "thumbsdown", label: "Drop" },
] as const;

/** Keep, drop and note for one column. The first column's keys are K, D and N, and the second's the same with Shift. */
export function MarkButtons({ column, position }: { column: Column; position: number }): VNode {
  const { view, rollout } = column;
  const mark = view.marks?.[rollout.id];
  const note = useRef<HTMLInputElement>(null);
  const save = (next: Mark | null): void =>
    void api.call("setMark", { attempt: view.id, rollout: rollout.id, mark: next });
  const toggle = (verdict: Mark["verdict"]): void =>
    save(mark?.verdict === verdict ? null : { verdict, note: mark?.note ?? "" });
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
      const isForUs = event.shiftKey === position > 0 && !event.ctrlKey && !event.metaKey && !event.altKey;
      // While the next sample loads, the one on show is no longer the selected one.
      if (isTyping || !isForUs || event.repeat || document.querySelector('.attempt[aria-busy="true"]'))
        return;
      const key = event.key.toLowerCase();
      const verdict = VERDICTS.find((one) => one.key === key)?.verdict;
      if (verdict) toggle(verdict);
      else if (key === "n") note.current?.focus();
      else return;
      event.preventDefault();
    };
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  });
  const shortcut = (key: string): string => `${position > 0 ? "Shift+" : ""}${key.toUpperCase()}`;
  return (
    <span class="mark-buttons">
      {mark && (
        <input
          key={`${view.id} ${rollout.id}`}
          ref={note}
          aria-label={`Note on ${rollout.label}`}
          placeholder={`${mark.verdict}: note (${shortcut("n")})`}
          defaultValue={mark.note}
          onChange={({ currentTarget }) => save({ ...mark, note: currentTarget.value })}
          onKeyDown={({ key }) =>
            key === "Enter" && document.querySelector<HTMLElement>(".virtual-list")?.focus()
          }
        />
      )}
      {VERDICTS.map(({ verdict, key, icon, label }) => (
        <IconButton
          key={verdict}
          icon={icon}
          label={`${label} ${rollout.label} (${shortcut(key)})`}
          pressed={mark?.verdict === verdict}
          onClick={() => toggle(verdict)}
        />
      ))}
    </span>
  );
}
