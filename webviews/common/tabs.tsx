import type { ComponentChildren, VNode } from "preact";
import { grouped } from "../../src/lib/text";

export interface Tab<Id> {
  id: Id;
  label: string;
  count?: number;
}

interface TabsProps<Id extends string> {
  tabs: readonly Tab<Id>[];
  selected: Id;
  onSelect: (id: Id) => void;
  /** The selected tab's content. */
  children: ComponentChildren;
}

export function Tabs<Id extends string>({ tabs, selected, onSelect, children }: TabsProps<Id>): VNode {
  const step = (event: KeyboardEvent, from: number): void => {
    const index = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: -1 }[event.key];
    const next = index !== undefined && tabs.at(index % tabs.length);
    if (!next) return;
    onSelect(next.id);
    document.getElementById(`tab-${next.id}`)?.focus();
  };
  return (
    <main class="tabbed">
      <div class="tabs" role="tablist">
        {tabs.map(({ id, label, count }, index) => (
          <button
            key={id}
            id={`tab-${id}`}
            type="button"
            role="tab"
            aria-controls="tab-panel"
            aria-selected={id === selected}
            tabIndex={id === selected ? 0 : -1}
            onClick={() => onSelect(id)}
            onKeyDown={(event) => step(event, index)}
          >
            {label}
            {count ? <span class="count">{grouped(count)}</span> : null}
          </button>
        ))}
      </div>
      <div id="tab-panel" class="tabbed" role="tabpanel" aria-labelledby={`tab-${selected}`}>
        {children}
      </div>
    </main>
  );
}
