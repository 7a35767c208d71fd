import type { SiteOptions } from "../core/albedo/dashboard-job";
import { dashboardUrlsOr } from "../core/albedo/site";
import type { RunCard } from "../core/rollouts/run";

export interface SiteFlags {
  dashboardUrl?: string[];
  timeout?: number;
  retries?: number;
  json?: boolean;
}

export const SAMPLE_NOTICE = "This is sample data: every model, task and score in it is invented.";

export function siteOptions({ dashboardUrl = [], timeout, retries }: SiteFlags): SiteOptions {
  return { dashboardUrls: dashboardUrlsOr(dashboardUrl), timeoutSeconds: timeout, retries };
}

/** Spelled out, because these keys are public and the model's are not. */
export function cardJson(card: RunCard): Record<string, unknown> {
  return {
    id: card.id,
    submission_id: card.submissionId,
    name: card.name,
    opponent: card.opponent,
    model: card.model,
    hotkey: card.owner,
    outcome: card.outcome,
    pass: card.pass,
    score_challenger: card.scoreChallenger,
    score_king: card.scoreKing,
    win_margin: card.margin,
    required_win_margin: card.bar,
    time: card.time,
    status: card.status,
    fault_code: card.faultCode,
    fault_message: card.reason,
    url: card.website,
  };
}
