import * as vscode from "vscode";
import type { Outcome, RunCard } from "../../core/rollouts/run";
import { cardTitle, describeCard, describeMargin, points, shortId } from "../../core/rollouts/wording";
import { formatTime, joinParts, oneLine, printable } from "../../lib/text";
import type { LocalRun } from "../../worker/protocol";
import { Row } from "../rows";

export const OUTCOME_ICONS: Record<Outcome, [icon: string, colour?: string]> = {
  crowned: ["star-full", "charts.yellow"],
  won: ["pass", "testing.iconPassed"],
  lost: ["circle-slash"],
  failed: ["error", "testing.iconFailed"],
  running: ["play-circle", "charts.blue"],
  queued: ["clock"],
  unknown: ["circle-large"],
};

export interface RunRowOptions {
  /** Its copy in the workspace. */
  local?: LocalRun;
  isWatched?: boolean;
  /** Marks a dashboard row that has a copy. */
  showsPulled?: boolean;
}

export class RunRow extends Row {
  readonly local: LocalRun | undefined;
  /** What pulling this row means: its run, or for a group of passes, the submission. */
  reference: string;

  constructor(
    id: string,
    readonly card: RunCard,
    { local, isWatched = false, showsPulled = false }: RunRowOptions,
  ) {
    super(oneLine(card.name));
    const [icon, colour] = OUTCOME_ICONS[card.outcome];
    const isPending = card.outcome === "running" || card.outcome === "queued";
    const reason = card.reason && oneLine(card.reason, 100);
    const mark = isWatched ? "watching" : showsPulled && local ? "pulled" : null;
    this.id = id;
    this.local = local;
    this.reference = card.id;
    this.iconPath = new vscode.ThemeIcon(
      isWatched ? "eye" : icon,
      colour ? new vscode.ThemeColor(colour) : undefined,
    );
    this.description = oneLine(
      joinParts([
        describeCard(card),
        mark,
        !showsPulled && card.isSample && "sample data",
        reason,
        card.name !== shortId(card.id) && shortId(card.id),
      ]),
    );
    this.tooltip = tooltip(card, local);
    this.accessibilityInformation = { label: `${card.name}, ${this.description}` };
    const watchState = isWatched ? "watched" : "watchable";
    this.contextValue = joinParts(
      ["run", local ? "local" : "remote", isPending ? watchState : "finished", card.website && "web"],
      " ",
    );
    if (local) this.command = { command: "rollscope.openRun", title: "Open Run", arguments: [local.path] };
  }
}

/** A plain string, so that nothing in a fault message can become a link or an image. */
function tooltip(card: RunCard, local: LocalRun | undefined): string {
  const scores =
    card.margin !== null &&
    `${points(card.scoreChallenger)} vs ${points(card.scoreKing)}, ${describeMargin(card, null) ?? ""}`;
  const lines = [
    joinParts([cardTitle(card), card.outcome, card.pass]),
    scores,
    card.model,
    card.id,
    formatTime(card.time),
    local && vscode.workspace.asRelativePath(local.path),
    card.isSample && "Sample data: everything in it is invented.",
    card.reason && `\n${joinParts([card.status, card.reason.slice(0, 1500)], ": ")}`,
  ];
  return printable(joinParts(lines, "\n"));
}
