import type { Audit, Outcome } from "../../src/core/rollouts/run";
import type { Tone } from "../common/controls";

export const OUTCOME_TONES: Record<Outcome, Tone> = {
  crowned: "good",
  won: "good",
  lost: "bad",
  failed: "bad",
  running: "plain",
  queued: "plain",
  unknown: "plain",
};

export const AUDIT_TONES: Record<Audit["status"], Tone> = {
  matches: "good",
  differs: "bad",
  "unknown-rule": "warning",
  incomplete: "plain",
};

const FLAG_TONES: Record<string, Tone> = {
  looped: "bad",
  truncated: "bad",
  abandoned: "bad",
  corrupted: "bad",
  failed: "bad",
  traceless: "bad",
  retried: "plain",
  retry: "plain",
  trained: "good",
  unclosed: "plain",
};

export function flagTone(name: string): Tone {
  return FLAG_TONES[name] ?? "warning";
}

export function signTone(value: number | null): Tone | "muted" {
  return value === null || value === 0 ? "muted" : value > 0 ? "good" : "bad";
}
