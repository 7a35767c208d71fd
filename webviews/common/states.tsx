import type { ComponentChildren, VNode } from "preact";
import { Link, Notice } from "./controls";
import type { Query } from "./use-query";

/** It appears only after a moment, so that a quick answer brings no flash. */
export function Waiting({ children }: { children: ComponentChildren }): VNode {
  return (
    <p class="notice waiting" aria-live="polite">
      <span class="codicon codicon-loading" aria-hidden="true" />
      <span>{children}</span>
    </p>
  );
}

interface UnansweredProps {
  query: Query<unknown>;
  /** What is going on, such as "Reading the scores…". */
  waiting: string;
}

/** What stands in for an answer that is on its way or has failed. Nothing once there is one. */
export function Unanswered({ query: { value, error, retry }, waiting }: UnansweredProps): VNode | null {
  if (error === null) return value === undefined ? <Waiting>{waiting}</Waiting> : null;
  return (
    <Notice tone="bad">
      {error} <Link onClick={retry}>Try again</Link>
    </Notice>
  );
}
