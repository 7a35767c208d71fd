import type { ComponentChildren, VNode } from "preact";
import { Scroller } from "./scroller";

interface PageProps {
  label: string;
  subject?: string;
  children: ComponentChildren;
}

export function Page({ label, subject, children }: PageProps): VNode {
  return (
    <Scroller label={label} subject={subject}>
      <div class="page">{children}</div>
    </Scroller>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}
