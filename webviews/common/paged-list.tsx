import type { CSSProperties, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { joinParts } from "../../src/lib/text";
import { Icon } from "./controls";
import { type AskAgainIn, type Query, useQuery } from "./use-query";

/** What feeds and sorts a `VirtualList` whose rows are in the worker. */

const PAGE = 100;

interface PagedRows<Page extends { rows: unknown[] }> {
  page: Query<Page>;
  /** Undefined while it is not loaded. */
  rowAt: (index: number) => Page["rows"][number] | undefined;
  /** Among the loaded rows only. */
  indexOf: (isWanted: (row: Page["rows"][number]) => boolean) => number | undefined;
  /** Hands over a row at once if it is loaded, and else fetches it. */
  withRow: (index: number, take: (row: Page["rows"][number]) => void) => void;
  onScroll: (top: number) => void;
}

/** Holds the page in sight and those on either side, so that ordinary scrolling never outruns the data. */
export function usePagedRows<Page extends { rows: unknown[] }>(
  key: unknown[],
  list: (range: { first: number; count: number }) => Promise<Page>,
  askAgainIn?: AskAgainIn<Page>,
): PagedRows<Page> {
  const [top, onScroll] = useState(0);
  const first = Math.max(0, (Math.floor(top / PAGE) - 1) * PAGE);
  const page = useQuery<Page & { first: number }>(
    [key, first],
    async () => ({ ...(await list({ first, count: 3 * PAGE })), first }),
    askAgainIn,
  );
  const { rows = [], first: loadedFrom = 0 } = page.value ?? {};
  return {
    page,
    rowAt: (index) => rows[index - loadedFrom],
    indexOf(isWanted) {
      const at = rows.findIndex(isWanted);
      return at < 0 ? undefined : loadedFrom + at;
    },
    withRow(index, take) {
      const loaded = rows[index - loadedFrom];
      if (loaded) take(loaded);
      else void list({ first: index, count: 1 }).then(({ rows: [row] }) => row && take(row));
    },
    onScroll,
  };
}

/** Selects the first row once the list has lost its selection, or once the function that this gives has been called. */
export function useFirstRow(
  { isStale, value }: Query<{ rows: unknown[] }>,
  isLost: boolean,
  select: (index: number) => void,
): () => void {
  const isWanted = useRef(false);
  useEffect(() => {
    if (isStale || !value?.rows.length || !(isLost || isWanted.current)) return;
    isWanted.current = false;
    select(0);
  });
  return () => (isWanted.current = true);
}

export interface Order<Sort> {
  sort: Sort | "file";
  descending: boolean;
}

export interface SortColumn<Sort> {
  sort: Sort;
  label: string;
  /** Completes "Sort by". */
  meaning: string;
  isFigure?: boolean;
}

interface SortHeadProps<Sort> {
  columns: SortColumn<Sort>[];
  order: Order<Sort>;
  /** The order that the list opens in, if not the file's. */
  usual?: Sort | "file";
  onOrder: (order: Order<Sort>) => void;
  /** Why there is no sorting for now. */
  obstacle?: string;
  /** Those of the list's rows, so that the columns line up. */
  class: string;
  style?: CSSProperties;
}

/** A click sorts ascending, a second descending, and a third goes back to the usual order. */
export function SortHead<Sort extends string | number>(props: SortHeadProps<Sort>): VNode {
  const { columns, order, usual = "file", onOrder, obstacle } = props;
  return (
    <div class={`list-head ${props.class}`} style={props.style}>
      {columns.map(({ sort, label, meaning, isFigure }) => {
        const isOwn = order.sort === sort && obstacle === undefined;
        const direction = order.descending ? "descending" : "ascending";
        const hint = obstacle ?? joinParts([`Sort by ${meaning}`, isOwn && `now ${direction}`], ", ");
        const next: Order<Sort> =
          isOwn && order.descending
            ? { sort: sort === usual ? "file" : usual, descending: false }
            : { sort, descending: isOwn };
        return (
          <button
            key={sort}
            type="button"
            class={isFigure ? "figure-head" : undefined}
            disabled={obstacle !== undefined}
            title={hint}
            aria-label={`${label}: ${hint}`}
            onClick={() => onOrder(next)}
          >
            <span>{label}</span>
            {isOwn && <Icon name={order.descending ? "arrow-small-down" : "arrow-small-up"} />}
          </button>
        );
      })}
    </div>
  );
}
