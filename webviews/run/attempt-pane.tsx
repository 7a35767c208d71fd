import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Choice, HitView, TurnAddress } from "../../src/core/viewer/viewer-api";
import { parseQuery } from "../../src/core/query/query";
import { searchedTexts } from "../../src/core/query/terms";
import { capitalized } from "../../src/lib/text";
import { IconButton } from "../common/controls";
import { useSavedState } from "../common/host";
import { Split } from "../common/split";
import { QueryStatus, Waiting } from "../common/states";
import { AttemptBar } from "./attempt-bar";
import { Checklist } from "./checklist";
import { ColumnHead, RolloutChoice } from "./column-head";
import type { Columns } from "./columns";
import { type Citation, Conversation } from "./conversation";
import { Details } from "./details";
import { HitList, hitPlace, Hits, inSharedPrefix, useHighlights } from "./hits";
import { pickValue } from "./list-columns";
import { GroupBar, type GroupNavigation, rankIn, TaskStrip } from "./training/group-bar";
import { TextStyle } from "./long-text";
import { useKeys } from "./use-keys";
import type { Marking } from "./marking";

interface AttemptPaneProps {
  loading: Columns;
  filter: string;
  marking: Marking;
  isIndexing: boolean;
  isShown: boolean;
  /** Null in a run without steps. */
  navigation: GroupNavigation | null;
  noun: string;
  onFilter: (term: string) => void;
}

/** The hit whose link was clicked last. */
interface HitTarget {
  hit: HitView;
  /** Identifies the attempt and the set of hits that this hit came from. */
  found: string;
  /** So that a second click jumps again. */
  clicks: number;
}

export function AttemptPane({
  loading,
  filter,
  marking,
  isIndexing,
  isShown,
  navigation,
  noun,
  onFilter,
}: AttemptPaneProps): VNode {
  const { query, isBehind, choices, setChoices, setBranch } = loading;
  const [unfolded, setUnfolded] = useSavedState("unfolded", false);
  const [isRaw, setRaw] = useSavedState("isRaw", false);
  useKeys(isShown, { r: () => setRaw(!isRaw), R: () => setRaw(!isRaw) });
  const textStyle = useMemo(() => {
    const sought = searchedTexts(parseQuery(filter));
    const phrases = sought.flatMap(({ literal, pattern }) => (literal === null ? [] : pattern));
    return { isRaw, phrases, hasExpression: phrases.length < sought.length };
  }, [isRaw, filter]);
  const [citation, setCitation] = useState<Citation | null>(null);
  const [hitTarget, setHitTarget] = useState<HitTarget | null>(null);
  const { value, error } = query;
  const root = useRef<HTMLElement>(null);
  const found = JSON.stringify([value?.view.id, value?.hits]);
  const target = value && hitTarget?.found === found ? hitTarget : null;
  const targetPlace = value && target && hitPlace(inSharedPrefix(target.hit, value.view, value.columns));
  useHighlights(root, filter, JSON.stringify([found, target?.clicks, isRaw]), targetPlace ?? null);
  // The second column's list moves when that column opens or closes, and the focus must go with it.
  const keepsFocus = useRef(false);
  useLayoutEffect(() => {
    if (isBehind || !keepsFocus.current) return;
    keepsFocus.current = false;
    document.querySelector<HTMLElement>('[aria-label="Rollout in the second column"]')?.focus();
  }, [isBehind]);
  // A request for a turn is handled once, and only if there is no hit to scroll to.
  const [wanted, setWanted] = useSavedState<TurnAddress | null>("turn", null);
  useLayoutEffect(() => {
    if (!wanted || !value || value.view.id !== wanted.attempt) return;
    const reply = value.columns[0]?.turns.find(({ index }) => index === wanted.turn)?.reply ?? null;
    if (reply !== null && value.hits.length === 0) setCitation({ ...wanted, replies: [reply] });
    setWanted(null);
  }, [wanted, value, setWanted]);
  if (error !== null && isIndexing) return <Waiting>Indexing has not reached this {noun} yet.</Waiting>;
  if (!value) return <QueryStatus query={{ ...query, value: undefined }} waiting="Reading the rollouts…" />;

  const { view, columns, hits } = value;
  const choose = (position: number, choice: Choice | null): void => {
    keepsFocus.current = position > 0 && document.activeElement instanceof HTMLSelectElement;
    setChoices(position === 0 ? [choice, choices[1]] : [choices[0], choice]);
  };
  const chooseBranch = (position: number, branch: number): void => {
    const column = columns[position];
    if (column) setBranch(position, { attempt: column.view.id, rollout: column.rollout.id }, branch);
  };
  const isEpisode = view.details !== undefined;
  const isPinned = choices[1]?.isPinned === true;
  const pin = (): void =>
    choose(
      1,
      isPinned ? null : { attempt: view.id, rollout: columns[0]?.rollout.id ?? null, isPinned: true },
    );
  /** Returns the position of the rollout's column. A reference may have replaced one of the sides. */
  const showInColumn = (rollout: string): number => {
    const shownAt = columns.findIndex((column) => column.view === view && column.rollout.id === rollout);
    if (shownAt >= 0) return shownAt;
    const position = view.rollouts[0]?.id === rollout ? 0 : 1;
    choose(position, { rollout });
    return position;
  };
  const cite = (rollout: string, replies: number[]): void => {
    showInColumn(rollout);
    setCitation({ attempt: view.id, rollout, replies });
  };
  const showHit = (hit: HitView): void => {
    const position = showInColumn(hit.rollout);
    if (hit.turn !== null) setBranch(position, { attempt: view.id, rollout: hit.rollout }, hit.branch);
    setHitTarget({ found, hit, clicks: (hitTarget?.clicks ?? 0) + 1 });
  };
  const shownHits = {
    attempt: view.id,
    hits: hits.map((hit) => inSharedPrefix(hit, view, columns)),
    clicks: hitTarget?.clicks ?? 0,
  };
  return (
    <section ref={root} class="attempt" aria-label={capitalized(noun)} aria-busy={isBehind}>
      <AttemptBar view={view} noun={noun} unfolded={unfolded} onUnfold={setUnfolded}>
        {(isEpisode || view.rollouts.length > 1) && columns.length === 1 && (
          <RolloutChoice
            label="Rollout in the second column"
            view={view}
            column={undefined}
            offersOthers={isEpisode}
            onChoose={(choice) => choose(1, choice)}
          />
        )}
        {isEpisode && (
          <IconButton
            icon={isPinned ? "pinned" : "pin"}
            label="Pin this rollout for comparison"
            pressed={isPinned}
            onClick={pin}
          />
        )}
        <IconButton
          icon="filter"
          label="Add one of its values to the filter…"
          onClick={() => void pickValue(view).then((term) => term !== null && onFilter(term))}
        />
        <IconButton
          icon="code"
          label="Show the raw text (R)"
          pressed={isRaw}
          onClick={() => setRaw(!isRaw)}
        />
      </AttemptBar>
      {navigation && (
        <GroupBar
          {...navigation}
          second={choices[1]?.attempt !== undefined && isBehind ? choices[1].attempt : columns[1]?.view.id}
          onSecond={(attempt) => choose(1, { attempt, rollout: columns[0]?.rollout.id ?? null })}
        />
      )}
      <HitList hits={hits} onShow={showHit} />
      <Split
        label="Size of the conversation"
        direction="column"
        initial={columns.some(({ turns }) => turns.length > 0) ? (navigation ? 82 : 64) : 20}
      >
        <div key={view.id} class="scroll conversation" tabIndex={0} role="group" aria-label="Conversation">
          <div class={`columns column-heads ${columns.length > 1 ? "" : "single"}`}>
            {columns.map((column, position) => (
              <ColumnHead
                key={position}
                view={view}
                column={column}
                position={position}
                rank={navigation && rankIn(navigation.group, column.view.id)}
                isIndexing={isIndexing}
                marking={marking}
                onChoose={(choice) => choose(position, choice)}
                onBranch={(branch) => chooseBranch(position, branch)}
              />
            ))}
          </div>
          <Hits.Provider value={shownHits}>
            <TextStyle.Provider value={textStyle}>
              <Conversation
                view={view}
                columns={columns}
                unfolded={unfolded}
                citation={citation?.attempt === view.id ? citation : null}
                onBranch={chooseBranch}
              />
            </TextStyle.Provider>
          </Hits.Provider>
        </div>
        {isEpisode ? (
          <Details view={view} columns={columns} hits={hits} />
        ) : (
          <Checklist key={view.id} view={view} hits={hits} isPending={isIndexing} onCite={cite} />
        )}
      </Split>
      {navigation && <TaskStrip {...navigation} isIndexing={isIndexing} />}
    </section>
  );
}
