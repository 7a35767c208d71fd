import { basename } from "node:path";
import * as vscode from "vscode";
import type { TrainingRun } from "../../core/training/run";
import type { RunStatus } from "../../core/training/views";
import { describeRun } from "../../core/training/wording";
import { joinParts, oneLine, plural, printable } from "../../lib/text";
import type { DataWorker } from "../data-worker";
import type { Messages } from "../messages";
import { shownPath } from "../places";
import { Poll } from "../poll";
import { RowTree } from "../row-tree";
import { Row } from "../rows";
import type { TrainingRuns } from "./runs";

// A run also stops being live with no event at all.
const POLL_MS = 2000;
// A row loses a click that is under way when it is redrawn, and a live run always has news.
const LIVE_REDRAW_MS = 15_000;

export class TrainingRow extends Row {
  constructor(
    label: string,
    readonly runs: TrainingRun[],
    /** The log or the manifest. */
    readonly file: string | undefined,
  ) {
    super(oneLine(label));
    this.contextValue = file === undefined || file.includes("tfevents") ? "training" : "training-file";
    this.command = { command: "rollscope.chartTrainingLog", title: "Chart", arguments: [this] };
  }
}

/** Lists the runs at once, and fills in their figures as their logs are read. */
export class TrainingTree extends RowTree {
  private readonly statuses = new Map<string, { status: RunStatus; since: number }>();

  constructor(
    private readonly runs: TrainingRuns,
    private readonly data: DataWorker,
    messages: Messages,
    onTicked: () => void,
  ) {
    super("trainingRuns", "hasSearchedTraining", { manageCheckboxStateManually: true });
    const poll = new Poll({ everyMs: POLL_MS, view: this.view, onError: messages.logError }, () =>
      this.readStatuses(),
    );
    this.own(
      poll,
      runs.onDidChange(this.redraw),
      runs.onDidChange(poll.request),
      this.view.onDidChangeVisibility(poll.request),
      this.view.onDidChangeCheckboxState(async ({ items }) => {
        const ticked = new Set(Object.keys(runs.colours));
        for (const [row, state] of items)
          for (const { id } of row instanceof TrainingRow ? row.runs : [])
            ticked[state === vscode.TreeItemCheckboxState.Checked ? "add" : "delete"](id);
        await runs.setTicked([...ticked]);
        if (items.some(([, state]) => state === vscode.TreeItemCheckboxState.Checked)) onTicked();
      }),
    );
  }

  protected async topRows(): Promise<Row[]> {
    const entries = await this.runs.entries();
    return entries.flatMap(({ manifest, runs }) => {
      const rows = runs.map((run) => this.runRow(run));
      if (manifest === null) return rows;
      const row = this.withCheckbox(new TrainingRow(basename(manifest), runs, manifest));
      const description = joinParts([
        plural(runs.length, "variant"),
        shownPath(manifest).includes("/") && shownPath(manifest),
      ]);
      return Object.assign(row, {
        id: manifest,
        description,
        children: rows,
        iconPath: new vscode.ThemeIcon("table"),
        collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
      });
    });
  }

  private runRow(run: TrainingRun): Row {
    const status = this.statuses.get(run.id)?.status;
    const row = this.withCheckbox(new TrainingRow(run.name, [run], run.logs[0]));
    row.id = run.id;
    row.description = status ? joinParts([status.isLive && "live", describeRun(status)]) : "reading…";
    row.tooltip = printable(
      joinParts([run.name, row.description, status?.error, status?.format, ...run.logs.map(shownPath)], "\n"),
    );
    row.iconPath = status?.error
      ? new vscode.ThemeIcon("warning")
      : status?.isLive
        ? new vscode.ThemeIcon("pulse", new vscode.ThemeColor("charts.green"))
        : new vscode.ThemeIcon("graph-line");
    return row;
  }

  private withCheckbox(row: TrainingRow): TrainingRow {
    const isTicked = row.runs.length > 0 && row.runs.every(({ id }) => Object.hasOwn(this.runs.colours, id));
    row.checkboxState = {
      state: vscode.TreeItemCheckboxState[isTicked ? "Checked" : "Unchecked"],
      tooltip: "Show on the charts",
    };
    return row;
  }

  private async readStatuses(): Promise<void> {
    await this.runs.follow();
    for (const run of await this.runs.all()) {
      const status = await this.data.call("trainingStatus", run);
      const shown = this.statuses.get(run.id);
      const isProgress = [status, shown?.status].every((one) => one?.isLive && one.error === null);
      if (isProgress && Date.now() - (shown?.since ?? 0) < LIVE_REDRAW_MS) continue;
      if (JSON.stringify(status) === JSON.stringify(shown?.status)) continue;
      this.statuses.set(run.id, { status, since: Date.now() });
      this.redraw();
    }
  }
}
