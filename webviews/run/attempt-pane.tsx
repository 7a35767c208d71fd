import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AttemptView, RolloutView, TurnView } from "../../src/core/rollouts/viewer-api";
import { joinParts } from "../../src/lib/text";
import { Badge, IconButton, Link, Notice } from "../common/controls";
import { useSavedState } from "../common/host";
import { Split } from "../common/split";
import { useQuery } from "../common/use-query";
import { api } from "./api";
import { Checklist } from "./checklist";
import { type Citation, type Column, Conversation } from "./conversation";
import { flagTone } from "./tones";

interface AttemptPaneProps {
  attempt: string;
  revision: string;
  isIndexing: boolean;
}

/** The rollout that each column shows, by id. Null, or an id that a sample lacks, means the column's own side. */
type Choices = [string | null, string | null];

export function AttemptPane({ attempt, revision, isIndexing }: AttemptPaneProps): VNode | null {
  const [choices, setChoices] = useSavedState<Choices>("columns", [null, null]);
  const [unfolded, setUnfolded] = useSavedState("unfolded", false);
  const [citation, setCitation] = useState<Citation | null>(null);
  const { value, error, isStale } = useQuery([attempt, revision, choices], () => load(attempt, choices));
  if (error !== null)
    return isIndexing ? (
      <Notice tone="plain">Indexing has not reached this sample yet.</Notice>
    ) : (
      <Notice tone="bad">{error}</Notice>
    );
  if (!value) return null;

  const { view, columns } = value;
  const choose = (position: number, rollout: string): void =>
    setChoices(position === 0 ? [rollout, choices[1]] : [choices[0], rollout]);
  const cite = (rollout: string, replies: number[]): void => {
    // A reference may have taken the cited side's place.
    if (!columns.some((column) => column.rollout.id === rollout))
      choose(view.rollouts[0]?.id === rollout ? 0 : 1, rollout);
    setCitation({ attempt: view.id, rollout, replies });
  };
  return (
    <section class="attempt" aria-label="Sample" aria-busy={isStale}>
      <AttemptBar view={view} unfolded={unfolded} onUnfold={setUnfolded} />
      <Split
        label="Size of the conversation"
        direction="column"
        initial={columns.some(({ turns }) => turns.length > 0) ? 64 : 20}
      >
        <div key={view.id} class="scroll conversation" tabIndex={0} role="group" aria-label="Conversation">
          <div class="columns column-heads">
            {columns.map(({ rollout }, position) => (
              <ColumnHead
                key={position}
                view={view}
                rollout={rollout}
                position={position}
                isIndexing={isIndexing}
                onChoose={(id) => choose(position, id)}
              />
            ))}
          </div>
          <Conversation
            view={view}
            columns={columns}
            unfolded={unfolded}
            citation={citation?.attempt === view.id ? citation : null}
          />
        </div>
        <Checklist key={view.id} view={view} isPending={isIndexing} onCite={cite} />
      </Split>
    </section>
  );
}

async function load(attempt: string, choices: Choices): Promise<{ view: AttemptView; columns: Column[] }> {
  const view = await api.call("getAttempt", { attempt });
  const shown = choices.flatMap(
    (choice, position) => view.rollouts.find(({ id }) => id === choice) ?? view.rollouts[position] ?? [],
  );
  const turnsOf = ({ id }: RolloutView): Promise<TurnView[]> =>
    api.call("getTurns", { attempt, rollout: id });
  return {
    view,
    columns: await Promise.all(shown.map(async (rollout) => ({ rollout, turns: await turnsOf(rollout) }))),
  };
}

function AttemptBar({
  view,
  unfolded,
  onUnfold,
}: {
  view: AttemptView;
  unfolded: boolean;
  onUnfold: (unfolded: boolean) => void;
}): VNode {
  const { id, label, repeat, fields, places } = view;
  const rawLink = (place: keyof typeof places): VNode | null =>
    places[place] && (
      <Link
        title={`Open line ${places[place].line} of ${places[place].file} as indented JSON`}
        onClick={() =>
          void api.call("openRecord", { attempt: id, label: joinParts([label, repeat], " "), place })
        }
      >
        {place}
      </Link>
    );
  return (
    <div class="attempt-bar">
      <h2 title={id}>{id}</h2>
      {fields.phase && (
        <Badge tone="plain" title="The phase of the task at which the prefix ends">
          {fields.phase}
        </Badge>
      )}
      <span class="spacer" />
      <span class="raw-links muted">
        Raw JSON: {rawLink("rollouts")} {rawLink("scores")}
      </span>
      <IconButton
        icon="copy"
        label="Copy the sample's id"
        onClick={() => void api.call("copyText", { text: id })}
      />
      <IconButton
        icon="unfold"
        label="Unfold all reasoning and output"
        pressed={unfolded}
        onClick={() => onUnfold(!unfolded)}
      />
    </div>
  );
}

interface ColumnHeadProps {
  view: AttemptView;
  rollout: RolloutView;
  position: number;
  isIndexing: boolean;
  onChoose: (rollout: string) => void;
}

function ColumnHead({ view, rollout, position, isIndexing, onChoose }: ColumnHeadProps): VNode {
  const { id, score, uncountedScore, role, flags } = rollout;
  const uncounted =
    uncountedScore !== null &&
    `${uncountedScore.toFixed(2)} (${role === "reference" ? "self-score" : "not counted"})`;
  const absent = role === "reference" ? "" : "not scored";
  return (
    <div class="column-head">
      <select
        aria-label={`Rollout in the ${position === 0 ? "first" : "second"} column`}
        value={id}
        onChange={({ currentTarget }) => onChoose(currentTarget.value)}
      >
        {view.rollouts.map((option) => (
          <option key={option.id} value={option.id}>
            {option.label}
          </option>
        ))}
      </select>
      {score === null ? (
        <span class="muted">{isIndexing ? "score pending" : uncounted || absent}</span>
      ) : (
        <strong class="number" title={String(score)}>
          {score.toFixed(2)}
        </strong>
      )}
      {flags.map(({ name, detail }) => (
        <Badge key={name} tone={flagTone(name)} title={detail}>
          {name}
        </Badge>
      ))}
    </div>
  );
}
