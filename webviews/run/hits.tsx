import { createContext, type RefObject, type VNode } from "preact";
import { useContext, useEffect } from "preact/hooks";
import type { Hit } from "../../src/core/rollouts/model";
import { parseQuery, type Scope } from "../../src/core/search/query";
import { Link } from "../common/controls";

/** Where the filter's text is in the selected attempt. */
export const Hits = createContext<{ attempt: string; hits: Hit[] }>({ attempt: "", hits: [] });

const MAX_MARKED = 1000;

export function useIsHit(): (attempt: string, rollout: string, turn: number) => boolean {
  const found = useContext(Hits);
  return (attempt, rollout, turn) =>
    attempt === found.attempt && found.hits.some((hit) => hit.rollout === rollout && hit.turn === turn);
}

/** A hit may lie in a rollout, a branch or a part of a text that is not on show. */
export function HitList({ hits, onShow }: { hits: Hit[]; onShow: (rollout: string) => void }): VNode | null {
  if (hits.length === 0) return null;
  return (
    <ul class="hit-list" aria-label="Hits">
      {hits.slice(0, 4).map(({ rollout, turn, snippet }, at) => (
        <li key={at} title={snippet}>
          <Link title="Show this rollout" onClick={() => onShow(rollout)}>
            {turn === null ? `${rollout}, checklist` : rollout}
          </Link>{" "}
          {snippet}
        </li>
      ))}
    </ul>
  );
}

/** Marks the filter's text in all that is on show, and scrolls to the first turn that has a hit once for each `key`. */
export function useHighlights(root: RefObject<HTMLElement | null>, filter: string, key: string): void {
  useEffect(() => {
    const element = root.current;
    const patterns = parseQuery(filter).flatMap((term) =>
      term.kind === "text" && !term.isNegated
        ? { pattern: new RegExp(term.pattern, `${term.pattern.flags}g`), within: placesOf(term.scope) }
        : [],
    );
    if (!element || patterns.length === 0) return undefined;
    let hasScrolled = false;
    const mark = (): void => {
      const ranges = rangesOf(element, patterns);
      CSS.highlights.set("hit", new Highlight(...ranges));
      const turn = element.querySelector(".has-hit");
      const pane = turn?.closest(".scroll");
      if (hasScrolled || !turn || !pane) return;
      hasScrolled = true;
      const target = ranges.find(({ startContainer }) => turn.contains(startContainer)) ?? turn;
      pane.scrollBy(
        0,
        target.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3,
      );
    };
    const observer = new MutationObserver(mark);
    observer.observe(element, { childList: true, characterData: true, subtree: true });
    mark();
    return () => {
      observer.disconnect();
      CSS.highlights.delete("hit");
    };
  }, [root, filter, key]);
}

/** A selector. Text of another kind than the one asked for is no hit. */
function placesOf(scope: Scope | null): string {
  if (scope === null) return "*";
  return scope === "judge" || scope === "question"
    ? '.hit-list, [aria-label="Checklist"]'
    : ".hit-list, .has-hit";
}

function rangesOf(root: HTMLElement, patterns: { pattern: RegExp; within: string }[]): Range[] {
  const [ranges, walker] = [[] as Range[], document.createTreeWalker(root, NodeFilter.SHOW_TEXT)];
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    for (const { pattern, within } of patterns) {
      if (!node.parentElement?.closest(within)) continue;
      for (const { index, 0: found } of (node.nodeValue ?? "").matchAll(pattern)) {
        if (ranges.length === MAX_MARKED) return ranges;
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + found.length);
        ranges.push(range);
      }
    }
  }
  return ranges;
}
