import { figure, joinParts, plural } from "../../../lib/text";
import { type Finding, finding, firstFew, type Place } from "../../findings/finding";
import type { Audit, Headline } from "../../rollouts/overview";

/** Checks the figures that a tool stored against its rollouts. */

export interface CheckedHeadline extends Headline {
  /** Where the stored figure is. */
  place: Place;
  /** Set if some rollouts are missing, such as "2 of 23 instances are here". The figure then cannot be checked. */
  missing?: string | null;
  /** Set if the figure covers one section, so that it is also shown when only that section is open. */
  section?: string;
  /** Its name beside that section's name. */
  shortName?: string;
  /** Set if the figure is for neither a whole section nor the whole run. */
  isOfPart?: boolean;
  /** A sentence on which rollouts or metric it covers, if the mean beside it covers others. */
  scope?: string | null;
}

// Tools store doubles, or occasionally single-precision floats.
const TOLERANCE = 1e-6;

function matchOf({ stated, recomputed, missing }: CheckedHeadline): boolean | null {
  if (stated === null || recomputed === null || missing) return null;
  return isSameFigure(stated, recomputed);
}

export function isSameFigure(stated: number, recomputed: number): boolean {
  return Math.abs(stated - recomputed) <= TOLERANCE * Math.max(1, Math.abs(stated));
}

export function auditHeadlines(headlines: CheckedHeadline[]): { audit: Audit | null; findings: Finding[] } {
  const stored = headlines.filter(({ stated }) => stated !== null);
  if (stored.length === 0) return { audit: null, findings: [] };
  const checks = stored.map((headline) => {
    const { name, stated, recomputed } = headline;
    return {
      label: name,
      stated: figure(stated ?? NaN, recomputed ?? NaN),
      recomputed: recomputed === null ? "–" : figure(recomputed, stated ?? NaN),
      matches: matchOf(headline),
    };
  });
  const findings = checks.flatMap(({ label, stated, recomputed, matches }, at) =>
    matches === false
      ? finding(
          "headline-mismatch",
          (stored[at] as CheckedHeadline).place,
          `${label}: this file says ${stated}, but the rollouts give ${recomputed}.`,
        )
      : [],
  );
  return { audit: { ...verdictOn(stored), checks }, findings: firstFew(findings) };
}

function verdictOn(stored: CheckedHeadline[]): Omit<Audit, "checks"> {
  const differing = stored.filter((headline) => matchOf(headline) === false);
  const total = plural(stored.length, "stored figure");
  if (differing.length > 0)
    return { status: "differs", summary: `The rollouts do not reproduce ${differing.length} of ${total}.` };
  const missing = stored.find((headline) => headline.missing)?.missing;
  if (missing)
    return { status: "incomplete", summary: `The stored figures cover the whole run, but ${missing}.` };
  const unknown = stored.filter(({ recomputed }) => recomputed === null).length;
  if (unknown === stored.length)
    return {
      status: "unknown-rule",
      summary: "The stored figures follow a rule that Rollscope cannot reproduce.",
    };
  return {
    status: "matches",
    summary: joinParts(
      [
        `The rollouts reproduce the stored figure${stored.length - unknown > 1 ? "s" : ""}.`,
        unknown > 0 && `${unknown} of ${total} could not be recomputed.`,
      ],
      " ",
    ),
  };
}
