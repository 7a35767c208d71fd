import type { Report } from "../core/rollouts/report";
import type { Terminal } from "./terminal";

export function printReport(terminal: Terminal, { title, blocks }: Report): void {
  terminal.print(`\n${title}`);
  for (const block of blocks) {
    if (block.kind === "facts")
      terminal.printTable(block.facts.map(({ label, value }) => ["", label, value]));
    else if (block.kind === "table")
      terminal.printTable([block.columns, ...block.rows].map((row) => ["", ...row]));
    else terminal.print(`  ${block.label}:\n${(block.text || "(empty)").replace(/^/gm, "    ")}`);
  }
}
