import type { AnalysedRuns } from "../../src/core/analysis/api";

export interface TabProps {
  /** Changes whenever earlier answers may no longer hold. */
  revision: number;
  runs: AnalysedRuns["runs"];
}
