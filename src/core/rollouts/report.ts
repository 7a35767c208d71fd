/** Whatever a source has to say in facts, tables and text, for the viewer and the command line to lay out. */
export interface Report {
  title: string;
  blocks: ReportBlock[];
}

export type ReportBlock =
  | { kind: "facts"; facts: Fact[] }
  | { kind: "table"; columns: string[]; rows: string[][] }
  | { kind: "text"; label: string; text: string };

export interface Fact {
  label: string;
  value: string;
}

/** Leaves out the facts that are not known. */
export function facts(values: Record<string, string | number | null | undefined>): Fact[] {
  return Object.entries(values).flatMap(([label, value]) =>
    value === null || value === undefined || value === "" ? [] : [{ label, value: String(value) }],
  );
}

/** Nothing for a table without rows. */
export function table(columns: string[], rows: string[][]): ReportBlock[] {
  return rows.length > 0 ? [{ kind: "table", columns, rows }] : [];
}

/** By title. Leaves out those that have nothing. */
export function sections(blocks: Record<string, ReportBlock[]>): Report[] {
  return Object.entries(blocks).flatMap(([title, own]) => (own.length > 0 ? { title, blocks: own } : []));
}
