import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Compared, ExplainRequest } from "../../src/core/explain/api";
import { queryProblem } from "../../src/core/query/query";
import type { StepRange } from "../../src/core/rollouts/card";
import { parseSteps } from "../../src/core/viewer/step-scope";
import { capitalized, oneLine } from "../../src/lib/text";
import { Link, Notice } from "../common/controls";
import type { OnShow } from "../common/explain/rollouts-link";
import { SectionChoices } from "../common/explain/section-choice";
import { useExplanation } from "../common/explain/use-explanation";
import { keepingFocus, WhatChanged } from "../common/explain/what-changed";
import { Choice } from "../common/fields";
import { useSavedState } from "../common/host";
import { api } from "./api";

interface WhatChangedTabProps {
  revision: string;
  request: ExplainRequest;
  onRequest: (request: ExplainRequest) => void;
  /** The rollout list's filter. */
  filter: string;
  onShow: OnShow;
}

type Mode = "run" | "failures" | "query";

export function WhatChangedTab({ revision, request, onRequest, filter, onShow }: WhatChangedTabProps): VNode {
  const lacksFilter = request.kind === "query" && request.filter === "";
  const explaining = useExplanation(lacksFilter ? null : request, revision);
  const { state } = explaining;
  // Without a request the worker is not called, but the choices must still be shown.
  const [savedOptions, saveOptions] = useSavedState("explainOptions", explaining.options);
  const options = explaining.options ?? savedOptions;
  const result = state?.status === "done" ? state.result : null;
  const compare = (compared: Compared): void => {
    saveOptions(options);
    onRequest({ ...compared, split: request.split, env: request.env });
  };
  const own = options?.sides
    ? `${capitalized(options.sides[0])} and ${options.sides[1]}`
    : options?.hasSteps !== false && "Earlier and later steps";
  const mode: Mode =
    request.kind === "query" ? "query" : request.kind === "failures" || !own ? "failures" : "run";
  const modes: [Mode, string][] = [
    ["failures", "Failures against the rest"],
    ["query", "Filter matches against the rest"],
  ];
  if (own) modes.unshift(["run", own]);
  const query = request.kind === "query" ? request.filter : (result?.filter ?? "");
  const ranges =
    request.kind === "ranges"
      ? request
      : { before: result?.explanation.before.steps, after: result?.explanation.after.steps };
  const controls = options && (
    <>
      <Choice
        label="What to compare"
        value={mode}
        options={modes}
        onChange={(kind) => compare(kind === "query" ? { kind, filter: filter || query } : { kind })}
      />
      {mode === "run" && !options.sides && <RangeBoxes {...ranges} onChange={compare} />}
      {mode !== "run" && (
        <TypedValue
          label="Filter"
          name="Filter to set apart"
          kind="query"
          value={query}
          problemOf={queryProblem}
          onApply={(text) => compare({ kind: "query", filter: text.trim() })}
        />
      )}
      <SectionChoices
        explaining={{ ...explaining, options }}
        chosen={request}
        onChange={(choice) => onRequest({ ...request, ...choice })}
      />
      {(request.kind === "ranges" || request.kind === "span") && (
        <Link onClick={keepingFocus(() => compare({ kind: "run" }))}>Whole run</Link>
      )}
      {mode !== "failures" && (
        <Link onClick={keepingFocus(() => compare({ kind: "failures" }))}>What sets the failures apart?</Link>
      )}
      {mode !== "run" && filter !== "" && filter !== query && (
        <Link title={oneLine(filter, 200)} onClick={keepingFocus(() => compare({ kind: "query", filter }))}>
          Use the list's filter
        </Link>
      )}
    </>
  );
  const hint = lacksFilter
    ? "Type a filter, such as turns>10, and press Enter to see what sets its matches apart."
    : null;
  return (
    <WhatChanged
      {...{ explaining, controls, onShow, hint }}
      onCompare={compare}
      onWatch={options?.hasSteps ? (watch) => void api.call("watchQuery", watch) : undefined}
    />
  );
}

interface RangeBoxesProps {
  before: StepRange | null | undefined;
  after: StepRange | null | undefined;
  onChange: (compared: Compared) => void;
}

function RangeBoxes({ before, after, onChange }: RangeBoxesProps): VNode {
  // Until there is a result, neither range is known, so the first one typed is stored here until the second is.
  const [typed, setTyped] = useState<Partial<Record<"before" | "after", StepRange>>>({});
  const ranges = { before: before ?? typed.before, after: after ?? typed.after };
  const box = (side: "before" | "after"): VNode => {
    const range = ranges[side];
    return (
      <TypedValue
        label={capitalized(side)}
        name={`${capitalized(side)}: steps`}
        kind="steps"
        value={!range ? "" : range.from === range.to ? `${range.from}` : `${range.from}..${range.to}`}
        problemOf={(text) =>
          parseSteps(text) ? null : "Type a step, or a range such as 10..20, and press Enter."
        }
        onApply={(text) => {
          const next = { ...ranges, [side]: parseSteps(text) ?? undefined };
          setTyped(next.before && next.after ? {} : next);
          if (next.before && next.after) onChange({ kind: "ranges", before: next.before, after: next.after });
        }}
      />
    );
  };
  return (
    <>
      {box("before")}
      {box("after")}
    </>
  );
}

interface TypedValueProps {
  label: string;
  /** The accessible name. */
  name: string;
  kind: "steps" | "query";
  value: string;
  problemOf: (text: string) => string | null;
  onApply: (text: string) => void;
}

/** Applies on Enter or blur, because each new value starts several seconds of work. */
function TypedValue({ label, name, kind, value, problemOf, onApply }: TypedValueProps): VNode {
  const [typed, setTyped] = useState<string | null>(null);
  const [problem, setProblem] = useState<string | null>(null);
  const reset = (): void => {
    setTyped(null);
    setProblem(null);
  };
  const apply = (): void => {
    if (typed === null) return;
    const found = problemOf(typed);
    if (found !== null) return setProblem(found);
    reset();
    if (typed !== value) onApply(typed);
  };
  return (
    <>
      <label class={`${kind}-label`}>
        <span class="muted">{label}</span>
        <input
          type="text"
          class={`${kind}-box`}
          aria-label={name}
          aria-invalid={problem !== null}
          spellcheck={false}
          value={typed ?? value}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          onBlur={apply}
          onKeyDown={({ key }) => (key === "Enter" ? apply() : key === "Escape" && reset())}
        />
      </label>
      {problem !== null && <Notice tone="bad">{problem}</Notice>}
    </>
  );
}
