import { Draft } from "../log/log";
import type { LineFormat } from "./format";
import { leadingNumber } from "./number";

/** tqdm's bars. The training's has no label, or in ms-swift the label `Train`. */
const BAR = /(?:([^\s\]][^:|\]]{0,60}?): +)?\d{1,3}%\|[^|]*\| *(\d+)\/(\d+) *\[([^\]]*)/g;

export const barLine: LineFormat = (log) => {
  const draft = new Draft();
  return (text, line) => {
    if (!text.includes("%|")) return false;
    for (const [, label = "", position, total, details = ""] of text.matchAll(BAR)) {
      // Slurm's `0: ` is a prefix, and no label. Nor is torchrun's `[rank0]: `.
      if (/^\d*$|(^|\s)Train$/.test(label)) log.addBar(Number(position), Number(total));
      // OpenRLHF's SFT and DPO print their metrics in the bar alone, which counts micro-batches within an epoch.
      const epoch = /Train step of epoch (\d+)$/.exec(label)?.[1];
      const step = Number(epoch) * Number(total) + Number(position);
      if (epoch === undefined) continue;
      draft.clear();
      for (const [, name = "", written = ""] of details.matchAll(/(?<![\w/])([\w/]+)=([^,]+)/g)) {
        const number = leadingNumber(written);
        if (number) draft.add(log.column(name), number.value);
      }
      log.addRow(draft, "OpenRLHF console", line, step);
    }
    return false;
  };
};

/** `logging_steps=10`, in the arguments that many scripts print. */
export const settingsLine: LineFormat = (log) => (text) => {
  const interval = text.includes("logging")
    ? /\blogging[_-]steps['"]?[ =:]+(\d+)(?![.\d])/.exec(text)?.[1]
    : undefined;
  if (Number(interval) > 0) {
    log.intervals.rows.push(log.kinds.length);
    log.intervals.steps.push(Number(interval));
  }
  return false;
};
