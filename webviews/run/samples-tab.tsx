import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { RunOverview } from "../../src/core/rollouts/run";
import { Notice } from "../common/controls";
import { Split } from "../common/split";
import { useSize } from "../common/use-size";
import { AttemptPane } from "./attempt-pane";
import { SampleList } from "./sample-list";

interface SamplesTabProps {
  run: RunOverview;
  revision: string;
  selected: string | null;
  onSelect: (attempt: string) => void;
}

const NARROW_BELOW = 720;
const LIST_WIDTH = { duel: 330, episodes: 390 };

export function SamplesTab({ run, revision, selected, onSelect }: SamplesTabProps): VNode {
  const container = useRef<HTMLDivElement>(null);
  const { width } = useSize(container);
  const isNarrow = width < NARROW_BELOW;
  return (
    <div ref={container} class="tabbed">
      {run.indexing === null && run.attemptCount === 0 ? (
        <Notice tone="plain">
          There are no rollouts or scores here. The Files tab lists what this run has.
        </Notice>
      ) : (
        <Split
          label="Size of the sample list"
          direction={isNarrow ? "column" : "row"}
          initial={
            isNarrow ? 26 : Math.min(40, (100 * LIST_WIDTH[run.card.episodes ? "episodes" : "duel"]) / width)
          }
        >
          <SampleList run={run} revision={revision} selected={selected} onSelect={onSelect} />
          {selected !== null && (
            <AttemptPane attempt={selected} revision={revision} isIndexing={run.indexing !== null} />
          )}
        </Split>
      )}
    </div>
  );
}
