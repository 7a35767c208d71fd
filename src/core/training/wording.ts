import { figure, grouped, joinParts, plural } from "../../lib/text";
import type { RunSummary, Unchecked } from "./views";

/** "step 1,860 (estimated) · reward 0.712 · 1 line skipped" */
export function describeRun({ lastStep, stepSource, headline, launches, skippedLines }: RunSummary): string {
  return joinParts([
    lastStep === null
      ? "no metrics"
      : `step ${grouped(lastStep)}${stepSource === "estimated" ? " (estimated)" : ""}`,
    headline &&
      `${headline.title} ${typeof headline.value === "number" ? figure(headline.value) : headline.value}`,
    launches > 1 && `${launches} launches`,
    skippedLines > 0 && `${plural(skippedLines, "line")} skipped`,
  ]);
}

export function listUnchecked(checks: Unchecked[]): string {
  return checks.map(({ name }) => name).join(", ");
}
