import { Draft } from "../log/log";
import type { LineFormat } from "./format";
import { leadingNumber } from "./number";

/** `step:102 - actor/pg_loss:-0.296 - critic/score/mean:0.926`. Other output may be glued to the last value. */
export const verlLine: LineFormat = (log) => {
  const draft = new Draft();
  return (text, line) => {
    const start = /(?:^|[^\w/])step:(\d+) - (?=\S+:\S)/.exec(text);
    if (!start) return false;
    draft.clear();
    for (const pair of text.slice(start.index + start[0].length).split(" - ")) {
      const [, name, written = ""] = /^([^\s:]+):(.*)$/s.exec(pair) ?? [];
      const number = leadingNumber(written);
      if (name !== undefined && number) draft.add(log.column(name), number.value);
    }
    return log.addRow(draft, "verl console", line, Number(start[1]));
  };
};
