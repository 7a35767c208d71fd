import type { VNode } from "preact";
import type { Overview } from "../../src/core/training/views";
import { listUnchecked } from "../../src/core/training/wording";
import { printable } from "../../src/lib/text";
import { Notice } from "../common/controls";
import { PlaceLink } from "../common/links";
import { Page, Section } from "../common/page";

export function HealthTab({ overview: { runs } }: { overview: Overview }): VNode {
  return (
    <Page label="Health">
      {runs.map(({ id, name, troubles, skipped, unchecked, error }) => (
        <Section key={id} title={printable(name)}>
          {error !== null && <Notice tone="bad">{printable(error)}</Notice>}
          {error === null && troubles.length === 0 && <Notice tone="good">No check found trouble.</Notice>}
          {[...troubles, ...skipped].map(({ message, place }, index) => (
            <Notice key={index} tone="warning">
              {printable(message)}{" "}
              {!place.file.includes("tfevents") && <PlaceLink place={place} text={`Line ${place.line}`} />}
            </Notice>
          ))}
          {error === null && unchecked.length > 0 && (
            <p class="muted">Not checked, for lack of their metrics: {listUnchecked(unchecked)}.</p>
          )}
        </Section>
      ))}
    </Page>
  );
}
