import type { Finding } from "../findings/finding";

export function hasError(findings: Finding[]): boolean {
  return findings.some(({ severity }) => severity === "error");
}

export function inFileOrder(findings: Finding[]): Finding[] {
  return findings.toSorted(
    ({ place: one }, { place: other }) => one.line - other.line || one.column - other.column,
  );
}
