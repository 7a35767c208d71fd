import { joinParts, plural, sliceWhole } from "../../lib/text";
import { placeAt } from "../findings/finding";
import { saidTexts } from "../query/texts";
import { addressOf } from "../rollouts/address";
import { attemptIdAt, rolloutAt } from "../rollouts/attempts";
import type { OpenRun } from "../rollouts/open-run";
import { STEP } from "../rollouts/row";
import type { Example } from "./model";
import type { ReadRollout } from "./reading";
import type { Detector } from "./traits";

const LEAD = 70;
const TAIL = 90;
const LONGEST_MARKED = 200;

/** An excerpt around the pattern's first match or, if there is none, the end of the last reply. */
export function exampleOf(
  { located, table }: OpenRun,
  read: ReadRollout,
  { pattern, lengthField }: Detector,
): Example {
  const { row, turns } = read;
  const rollout = rolloutAt(table, row);
  const { record } = table.partOf(row);
  const step = table.number(STEP, row);
  const replies = [...turns.entries()].flatMap(([turn, own]) =>
    own.origin === "model"
      ? { turn, text: saidTexts(own, false).join(" "), texts: saidTexts(own, true) }
      : [],
  );
  const hit = pattern && replies.find(({ texts }) => texts.some((text) => pattern.test(text)));
  const shown = hit ?? replies.at(-1);
  const text = [shown?.text, ...(shown?.texts ?? [])].find((own = "") => !hit || pattern.test(own)) ?? "";
  const found = hit ? pattern.exec(text) : null;
  const start = found?.index ?? text.length;
  const end = start + Math.min(LONGEST_MARKED, found?.[0].length ?? 0);
  const from = Math.max(0, start - (found ? LEAD : LEAD + TAIL));
  const piece = (first: number, last: number): string =>
    Buffer.from(sliceWhole(text, first, last).replace(/\s+/g, " ")).toString();
  return {
    address: addressOf({ located, table }, row),
    path: located.path,
    attempt: attemptIdAt(table, row),
    rollout: rollout.id,
    place: record && placeAt(record.file, table.number("line", row)),
    step: Number.isNaN(step) ? null : step,
    score: rollout.score,
    turn: shown?.turn ?? null,
    excerpt: {
      lead: (from > 0 ? "…" : "") + piece(from, start),
      marked: piece(start, end),
      tail: piece(end, end + TAIL) + (end + TAIL < text.length ? "…" : ""),
    },
    length:
      lengthField === undefined ? null : describeLength(read.number(lengthField), from > 0 ? null : text),
  };
}

/** A `whole` reply is short enough to count by eye, so this names what the count includes and the excerpt hides. */
function describeLength(length: number, whole: string | null): string {
  const hidden =
    whole !== null &&
    joinParts(
      [
        /^\s/.test(whole) && "leading whitespace",
        /\S\s\s+\S/.test(whole) && "repeated whitespace",
        /\S\s+$/.test(whole) && "trailing whitespace",
        length > whole.length && "tags or other turns",
      ],
      " and ",
    );
  return joinParts([plural(length, "character"), hidden && `including ${hidden}`], ", ");
}
