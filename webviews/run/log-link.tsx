import type { VNode } from "preact";
import type { LinkStatus } from "../../src/core/link/model";
import type { LogLinkActions, LogLinkPages } from "../../src/core/link/views";
import { joinParts, printable } from "../../src/lib/text";
import { Icon, Link } from "../common/controls";
import { connectToHost, useChanges } from "../common/host";
import { useQuery } from "../common/use-query";
import "./log-link.css";

const host = connectToHost<LogLinkPages & LogLinkActions>();

const ICONS: Record<LinkStatus, string> = {
  matches: "pass",
  differs: "warning",
  unconfirmed: "info",
  none: "info",
};

/** Shows whether the run's step means match its training log, and links to that log's charts. */
export function LogLinkLine({ isIndexed }: { isIndexed: boolean }): VNode | null {
  const { value: link, error } = useQuery([useChanges(), isIndexed], () => host.call("getLogLink", null));
  if (error !== null) return <span class="log-link muted">{printable(error)}</span>;
  if (!link) return null;
  const { status, sentence, reason, log, rejected, isTiedByHand } = link;
  const path = log?.path ?? rejected;
  const about = joinParts(
    [
      `Chart ${path ?? ""}`,
      log && log.launches > 1 && `Launch ${log.launch} of ${log.launches}`,
      log && [...log.keys.train, ...log.keys.validation].join(", "),
      status === "matches" && reason,
    ],
    "\n",
  );
  return (
    <span class={`log-link ${status}`}>
      <Icon name={ICONS[status]} />{" "}
      {path === null ? (
        <span class="muted">{printable(sentence)}</span>
      ) : (
        <Link title={printable(about)} onClick={() => void host.call("chartLog", { path })}>
          {printable(sentence)}
        </Link>
      )}
      {status !== "matches" && reason !== null && <span class="muted">. {printable(reason)}</span>}
      <span class="muted"> · </span>
      {isTiedByHand ? (
        <Link title="This log was linked manually" onClick={() => void host.call("untieLog", null)}>
          Unlink
        </Link>
      ) : (
        <Link onClick={() => void host.call("tieLog", null)}>{log ? "Change log…" : "Link a log…"}</Link>
      )}
    </span>
  );
}
