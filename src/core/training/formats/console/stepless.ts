import { isAboutTraining, isTrainingMetric, ROLE, roleOf } from "../../log/keys";
import type { Log } from "../../log/log";
import { readCells } from "./cells";
import { REMARK } from "./lines";
import { sectionIn } from "./marker";
import { columnFor, type TextRows } from "./rows";

const MAX_LENGTH = 400;
const EVALUATION = /val|test/i;
const START = /(?<![\w/.])\[?(?:train(?:ing)?|val|valid|validation|eval|evaluation|test)[_/ :\]]/i;
/** What a logger or a launcher puts before a message, and words that do not change its meaning. */
const PREFIX =
  /^.*(?:\b(?:DEBUG|INFO)\b(?::[\w.]+:| +[-|] +[\w.:<>]+ +[-|])?|\.py:\d+)|\[[^[\]]*\]|\([^()]*\)|\b(?:final|average|avg|mean)\b/gi;
/** "val loss improved from 3.5" is a sentence, and the best loss so far is not this evaluation's. */
const NOT_A_NAME = /\b(?:best|from|to|by|of|at|did|not|than|improved)\b|(?: \S+){3}/i;

/** Reads an evaluation with no step marker, such as `val loss 3.5`. `placeSteplessRows` later gives it a step. */
export function readSteplessEvaluation(log: Log, rows: TextRows, text: string, line: number): void {
  const start = text.length <= MAX_LENGTH && EVALUATION.test(text) ? text.search(START) : -1;
  if (start < 0 || /\p{L}{2}/u.test(text.slice(0, start).replace(PREFIX, ""))) return;
  const { cells, texts, end } = readCells(text, start, text.length);
  if (end < text.length && !REMARK.test(text.slice(end))) return;
  const names = cells.map(({ name }) => name.replace(START, ""));
  if (texts.length > cells.length || NOT_A_NAME.test(names[0] ?? "")) return;
  // In "val loss 3.5, acc 0.4" the first word covers both values.
  const first = cells.findIndex(({ name, section }) => section !== "" || roleOf(name) & ROLE.validation);
  const evaluated = cells.slice(first).filter(({ name }) => !/^train/i.test(name));
  if (first < 0 || !evaluated.some(({ name }) => isTrainingMetric(name)) || !isAboutTraining(names)) return;
  const section = evaluated[0]?.section || sectionIn(evaluated[0]?.name.split(/[_/ .]/)[0] ?? "");
  const values = evaluated
    .filter(({ name }) => !NOT_A_NAME.test(name))
    .map(({ name, value, section: own }) => ({ name, value, section: own || section }));
  // Every rank may print the line.
  const isCopy = values.every((value) => {
    const column = columnFor(log, value);
    return column.lastRow === log.kinds.length - 1 && Object.is(column.values.last, value.value);
  });
  if (isCopy) return;
  const about = { marker: "", total: NaN, isKnownTrainer: false, isEpoch: false, isStepless: true };
  rows.add(values, about, { format: log.format ?? "console", line, step: NaN });
}
