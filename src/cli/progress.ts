import type { Progress } from "../core/jobs/job";
import { Debounce } from "../lib/debounce";

const SHOW_EVERY_MS = 100;

/** Passes on the latest report ten times a second. The last one before a stall is never lost. */
export function thinProgress(show: (progress: Progress) => void): {
  report: (progress: Progress) => void;
  drop: () => void;
} {
  let latest: Progress;
  const due = new Debounce(SHOW_EVERY_MS, () => show(latest));
  return {
    report(progress) {
      latest = progress;
      due.request();
    },
    drop: () => due.dispose(),
  };
}
