import { singleSpaced } from "../../../lib/text";
import { Draft } from "../log/log";
import type { LineFormat } from "./format";
import { leadingNumber } from "./number";

export const PRIME_RL = "prime-rl console";
const SECONDS: Record<string, number> = { ms: 0.001, s: 1, m: 60, h: 3600 };
// The patterns below take quadratic time, and other output may be glued to the last field.
const MAX_FIELD_LENGTH = 120;

/** `Step 7 | 12.3s | Reward 0.4210 | Trainable 96/128 (75.0%) | Truncation 3.1%`. Percentages become shares. */
export const primeRlLine: LineFormat = (log) => {
  const draft = new Draft();
  return (text, line) => {
    const start = /(?<!Micro )\bStep (\d+) +\|/.exec(text);
    if (!start) return false;
    draft.clear();
    for (const field of text.slice(start.index + start[0].length).split("|")) {
      const [, label = "", written = ""] =
        /^(.*?):? ?(?<![\w.])([+-]?(?:\d|nan\b|inf\b).*)$/i.exec(
          singleSpaced(field).slice(0, MAX_FIELD_LENGTH),
        ) ?? [];
      const share = /([\d.]+)%/.exec(written)?.[1];
      const isDuration = /^([\d.]+(ms|s|m|h) ?)+$/.test(written);
      const parts = [...written.matchAll(/([\d.]+)(ms|s|m|h)/g)].map(
        ([, count, unit = ""]) => Number(count) * (SECONDS[unit] ?? 0),
      );
      const value = isDuration
        ? parts.reduce((total, part) => total + part, 0)
        : share === undefined
          ? leadingNumber(written)?.value
          : Number(`${share}e-2`);
      if (value !== undefined) draft.add(log.column(label || "Time"), value);
    }
    return log.addRow(draft, PRIME_RL, line, Number(start[1]));
  };
};
