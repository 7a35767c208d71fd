import type { VNode } from "preact";
import type { Comparison, FailedRollouts } from "../../src/core/analysis/views";
import { FIND_FAILURES } from "../../src/core/analysis/wording";
import { Link, Notice } from "../common/controls";
import { api } from "./api";

/** The warnings of a comparison or a ranking. One about failed rollouts links to them. */
export function Notes({ notes, failures }: Pick<Comparison, "notes" | "failures">): VNode {
  return (
    <>
      {notes.map((note) => {
        const failed = failures.find((one) => one.note === note);
        return (
          <Notice key={note} tone="warning">
            {failed ? <FailureNote {...failed} /> : note}
          </Notice>
        );
      })}
    </>
  );
}

function FailureNote({ note, path, filter }: FailedRollouts): VNode {
  const at = note.lastIndexOf(FIND_FAILURES);
  const show = (): void =>
    void api.call("show", { targets: [{ path, attempt: null, filter, showsList: true }] });
  return (
    <>
      {note.slice(0, at)}
      <Link title={`List them: ${filter}`} onClick={show}>
        {FIND_FAILURES}
      </Link>
      {note.slice(at + FIND_FAILURES.length)}
    </>
  );
}
