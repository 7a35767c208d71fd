import { Draft } from "../log/log";
import { DictScanner, OPEN } from "./dict-scanner";
import type { FileFormat } from "./format";

/** `trainer_state.json`: one object, written whole, with its rows in `log_history`. Or that list alone, indented. */
export const trainerStateFormat: FileFormat = {
  // ms-swift's last line has a history too, but its file starts with a row, and then with a line break.
  claims: (start) =>
    /^\ufeff?\s*(\{(\s*\n[^]*|[^\n]*)"log_history"\s*:\s*\[|\[\s*\n\s*\{)/.test(
      start.toString("utf8", 0, 8192),
    ),
  open: (log) => ({
    read: () => 0,
    readRest(bytes) {
      const draft = new Draft();
      const scanner = new DictScanner(log, draft);
      let [at, counted, line] = [bytes.indexOf("[", Math.max(0, bytes.indexOf('"log_history"'))) + 1, 0, 1];
      for (;;) {
        while (/[\s,]/.test(String.fromCharCode(bytes[at] ?? 0))) at++;
        if (bytes[at] !== OPEN) return;
        for (; counted < at; counted++) if (bytes[counted] === 10) line++;
        at = scanner.scan(bytes, at, bytes.length);
        if (at < 0) return log.skippedLines.push(line);
        log.addRow(draft, "trainer_state.json", line);
      }
    },
  }),
};
