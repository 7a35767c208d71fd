import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { splitCitations } from "../../src/core/rollouts/citations";
import { hasRealSamples, list, REAL, SCORING } from "../support/files";

const marked = (reason: string) =>
  splitCitations(reason, 8)
    .map(({ text, replies }) => (replies ? `[${text}>${replies}]` : text))
    .join("");

test.each([
  "[CANDIDATE OUTPUT 4>4] edits it.",
  "See [Candidate output 2>2], then [Output 8>8].",
  "[CANDIDATE OUTPUTs 1>1], [3>3], and [5>5] repeat",
  "[candidate outputs 2>2] and [6>6]",
  "[CANDIDATE OUTPUT 1>1]/[2>2] or [3>3]",
  "[OUTPUTS 3-5>3,4,5] and [7–8>7,8]",
  "[OUTPUT 2 through 4>2,3,4]",
  "[CANDIDATE OUTPUT 1 through CANDIDATE OUTPUT 3>1,2,3]",
  "[outputs 1>1],[2>2],[4>4]",
  "[CANDIDATE OUTPUT 6>6] and [CANDIDATE OUTPUT 7>7]",
  "the last CANDIDATE OUTPUT ([8>8]) stops",
  "CANDIDATE OUTPUT turns ([1>1],[2>2]) and [OUTPUT blocks 4>4], [6>6]",
  "[outputs 7-12>7,8]",
  "[output #3>3]'s command",
  "[OUTPUT 2>2], 5 words long",
  "the longest output 7 words, output 1074 characters, output 3.5 times, output 2,000 long",
  "OUTPUT 0 and OUTPUT 9 do not exist, nor is throughput 3 one",
])("%s", (expected) => {
  expect(marked(expected.replace(/\[|>[\d,]+\]/g, ""))).toBe(expected);
});

test("no text is lost or repeated", () => {
  const words = fc.constantFrom(
    "output",
    "CANDIDATE ",
    "s",
    " ",
    "(",
    ",",
    "-",
    "and",
    "/",
    "1",
    "3",
    "12",
    "words",
    "#",
  );
  fc.assert(
    fc.property(fc.array(words, { maxLength: 30 }), (parts) => {
      expect(
        splitCitations(parts.join(""), 8)
          .map(({ text }) => text)
          .join(""),
      ).toBe(parts.join(""));
    }),
  );
});

test.skipIf(!hasRealSamples)("every plain citation in the real files becomes a link", () => {
  const reasons = list(join(REAL, "runs"))
    .flatMap((run) =>
      gunzipSync(readFileSync(join(REAL, "runs", run, `${SCORING}.gz`)))
        .toString()
        .trim()
        .split("\n"),
    )
    .flatMap((line) =>
      JSON.parse(line).judge_results.flatMap((result: any) => Object.values(result.explanations)),
    ) as string[];
  const parts = reasons.flatMap((reason) => splitCitations(reason, 8));
  expect(parts.filter(({ replies }) => replies).length).toBeGreaterThan(5000);
  expect(parts.filter(({ text, replies }) => !replies && /\boutputs? [1-8]\b/i.test(text))).toEqual([]);
});
