import type { Spool } from "../../lib/io/spool";
import type { Redactor } from "../../lib/secrets";
import type { JobContext } from "../jobs/job";
import { checkFilter } from "../query/caveats";
import type { Term } from "../query/terms";
import type { OpenRun } from "../rollouts/open-run";
import { gapsOf } from "../sources/open-runs";
import { countRollouts, exportedRun } from "./exported-run";
import type { ExportFiles } from "./files";
import { Ledger } from "./ledger";
import {
  labelNotes,
  conversationNotes,
  pairingNotes,
  runNotes,
  scoreNotes,
  splitNotes,
  validationNotes,
} from "./notes";
import type { ExportOptions } from "./options";
import type { ExportSummary } from "./summary";
import { makeTable } from "./table";
import { TrainingRows } from "./training-rows";

/** Builds the rows, and accounts for every rollout. */
export class Export {
  private readonly notes: string[];

  constructor(
    private readonly runs: OpenRun[],
    private readonly terms: Term[],
    private readonly options: ExportOptions,
    private readonly redactor: Redactor | null,
    private readonly context: JobContext,
  ) {
    this.notes = checkFilter(runs, terms);
  }

  /** A preview has no spool. */
  async run(spool: Spool | null): Promise<{ summary: ExportSummary; content: ExportFiles }> {
    const { terms, options, context } = this;
    const runs = this.runs.map((run) => exportedRun(run, options.snapshot));
    const ledger = new Ledger(runs, options, this.redactor);
    const content = await (options.as === "table"
      ? makeTable(runs, terms, options, ledger, spool, context)
      : new TrainingRows(runs, terms, options, ledger, spool, context).make());
    const { rowsHash, ...counts } = ledger.accounts.close();
    const summary = {
      ...counts,
      bytes: content.bytes,
      filter: options.filter?.trim() || null,
      gaps: gapsOf(this.runs),
      files: [],
      notes: [
        ...validationNotes(counts),
        ...(options.minScore === undefined ? scoreNotes(ledger.accounts.unrewardedRows, counts.rows) : []),
        ...labelNotes(ledger.accounts.undesirableRows, counts.rows),
        ...this.notes,
        ...runNotes(this.runs),
        ...(options.as === "dpo" ? pairingNotes(runs, ledger.tasks) : []),
        ...(options.conversations ? conversationNotes(counts.hasReasoning) : []),
        ...(options.holdout ? splitNotes(counts, ledger.splitGroups.size, ledger.movedTasks.size) : []),
        ...content.notes,
      ],
      snapshot: { rollouts: options.snapshot?.rollouts ?? countRollouts(this.runs), rows: rowsHash },
    };
    return { summary, content };
  }
}
