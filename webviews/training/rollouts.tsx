import { createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import type { CurveSteps, RolloutsAt } from "../../src/core/link/views";
import { printable } from "../../src/lib/text";
import { Link } from "../common/controls";
import { api } from "./api";

/** Links from a curve to its rollouts. */

export type Asked = CurveSteps & { runs: string[] };

export interface Rollouts {
  /** The ids of the runs that are known to have rollouts. */
  runs: string[];
  /** Opens the rollouts, or makes the page explain why it could not. */
  open: (asked: Asked) => Promise<RolloutsAt | null>;
}

/** Why a click opened no rollouts. */
export interface Refusal {
  runs: string[];
  explains?: boolean;
  answer: Extract<RolloutsAt, { kind: "doubtful" | "none" }>;
}

export const RolloutsContext = createContext<Rollouts>({ runs: [], open: () => Promise.resolve(null) });

/** Renders nothing unless one of the runs has rollouts. */
export function RolloutsLink({ asked, text }: { asked: Asked; text: string }): VNode | null {
  const rollouts = useContext(RolloutsContext);
  const runs = asked.runs.filter((id) => rollouts.runs.includes(id));
  if (runs.length === 0) return null;
  return <Link onClick={() => void rollouts.open({ ...asked, runs })}>{text}</Link>;
}

export function RefusalText({ runs, explains, answer }: Refusal): VNode {
  return (
    <>
      {printable(answer.note)}{" "}
      {answer.kind === "doubtful" && (
        <span class="finding-links">
          <Link onClick={() => void api.call("openRolloutsAnyway", { ...answer.target, explains })}>
            Show them anyway
          </Link>
          <Link
            title="From now on, a click opens these rollouts"
            onClick={() => void api.call("tieRollouts", { runs, path: answer.target.path })}
          >
            Link them to this log
          </Link>
        </span>
      )}
    </>
  );
}
