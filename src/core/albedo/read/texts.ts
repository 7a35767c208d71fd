import { parseLine } from "../../../lib/formats/json-lines";
import type { TextFile } from "../../rollouts/run";
import { checklistTexts, turnTexts, unscoped } from "../../search/texts";
import type { RunFiles } from "./locate";
import { checklistOf, NOT_JUDGED } from "./questions";
import { referenceRollouts } from "./references";
import { generatedRowSchema, scoringRowSchema, SIDES } from "./rows";
import { conversationOf } from "./turns";

const REFERENCE_TEXT = /[{,] ?"(?:assistant|observation)": ?$/;

export function textFiles(files: RunFiles): TextFile[] {
  const [generated, scoring] = [files.GENERATED_SAMPLES ?? files.EVAL_TRANSCRIPT, files.SCORING_RESULTS];
  return [
    ...(generated
      ? [{ file: generated, textsOf: generatedTexts, turnText: /[{,] ?"content": ?$/, invented: [] }]
      : []),
    ...(scoring
      ? [{ file: scoring, textsOf: scoringTexts, turnText: REFERENCE_TEXT, invented: [NOT_JUDGED] }]
      : []),
  ];
}

function generatedTexts(line: string): string[] {
  const row = parseLine(line, generatedRowSchema);
  return "value" in row
    ? unscoped(SIDES.flatMap((side) => conversationOf(row.value, side)).flatMap(turnTexts))
    : [];
}

function scoringTexts(line: string): string[] {
  const row = parseLine(line, scoringRowSchema);
  if ("problem" in row) return [];
  const [checklist, references] = [
    checklistOf(row.value, null),
    referenceRollouts(row.value.question_source, []),
  ];
  return unscoped([
    ...SIDES.flatMap((side) => checklistTexts(checklist, side)),
    ...references.flatMap(({ turns }) => turns.flatMap(turnTexts)),
  ]);
}
