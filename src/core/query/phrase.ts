import { describeError } from "../../lib/errors";
import { TRUNCATED } from "../../lib/formats/json";
import { type LineSpan, parseLine } from "../../lib/formats/json-lines";
import { snippetOf } from "../../lib/snippet";
import { canProbe, phraseOf } from "../containers/anchors";
import { isUnreadable } from "../containers/find-in-part";
import { findPhrase } from "../containers/find-phrase";
import { type Damage, gapsIn } from "../rollouts/gaps";
import type { Gap } from "../rollouts/overview";
import type { RecordFile, RecordFormat } from "../rollouts/record-format";
import type { LocatedRun } from "../rollouts/run";
import { addExactArguments } from "../sources/exact-arguments";
import type { Term, TextTerm } from "./terms";
import { isIn, turnTexts } from "./texts";
import { withinTimeLimit } from "./time-limit";

/** A single-phrase query does not need the table, so its matching lines can be listed without indexing the run. */

type OnMatch = (file: string, line: number, snippet: string) => void;

/** The query's phrase, if it is the only term and each line of these runs is one attempt. */
export function singlePhrase([only, second]: Term[], runs: LocatedRun[]): TextTerm | null {
  const isLineAnAttempt = ({ records, hasIrregularRecords, part }: LocatedRun): boolean =>
    !hasIrregularRecords &&
    part?.section === undefined &&
    records.every(({ layout, step }) => layout && (!part?.steps || step !== undefined));
  return only?.kind === "text" &&
    !second &&
    only.scope === null &&
    !only.isNegated &&
    runs.every(isLineAnAttempt)
    ? only
    : null;
}

/** Reports matches in file and line order. Returns the parts that could not be read. */
export async function listLinesWith(
  term: TextTerm,
  runs: LocatedRun[],
  signal: AbortSignal,
  onMatch: OnMatch,
): Promise<Gap[]> {
  const phrase = await phraseOf(term, true);
  const files = runs.flatMap(({ records, source }) =>
    records.map((record) => new FileSearch(record, () => source.formatOf(record), term, signal, onMatch)),
  );
  const probed = new Set(files.filter(({ layout }) => phrase && canProbe(layout, phrase)));
  const parts = phrase && findPhrase([...probed], phrase, signal);
  const gaps: Gap[] = [];
  try {
    for (const search of files) {
      for (let isDone = !probed.has(search); !isDone;) {
        const next = await parts?.next();
        if (!next || next.done) break;
        const { lines, offsets, lengths, snippets, outlines, broken, failure, isLast } = next.value;
        for (const { line, isUnterminated } of broken) search.skip(line, isUnterminated);
        for (const [at, line] of lines.entries()) {
          const span = { line, offset: offsets[at] ?? 0, length: lengths[at] ?? 0 };
          await search.readLine(span, snippets[at] ?? null, outlines[at] ?? null);
        }
        search.damage.failure ??= failure;
        isDone = isLast;
      }
      if (!probed.has(search)) await search.readAll();
      gaps.push(...(await gapsIn(search.record, search.damage)));
    }
  } finally {
    await parts?.return(undefined);
  }
  return gaps;
}

/** Parses the lines of one file that the raw byte search could not rule out. */
class FileSearch {
  readonly damage: Damage = { skippedLines: 0, firstSkipped: null, endsMidLine: false, failure: null };
  readonly file: string;
  readonly layout: NonNullable<RecordFile["layout"]>;
  private format: RecordFormat | undefined;
  private schemaOf: ((format: RecordFormat) => RecordFormat["schema"]) | undefined;
  private reader: ReturnType<RecordFormat["container"]["open"]> | undefined;

  /** The format is loaded lazily, since a file with no candidate lines needs no schema. */
  constructor(
    readonly record: RecordFile,
    private readonly loadFormat: () => Promise<RecordFormat>,
    private readonly term: TextTerm,
    private readonly signal: AbortSignal,
    private readonly onMatch: OnMatch,
  ) {
    this.file = record.file;
    this.layout = record.layout as NonNullable<RecordFile["layout"]>;
  }

  /** With a `snippet`, the phrase is known to be in the line, which matches if its outline is a valid record. */
  async readLine(span: LineSpan, snippet: string | null, outline: string | null): Promise<void> {
    const format = (this.format ??= await this.loadFormat());
    this.schemaOf ??= (await import("../rollouts/compiled-schema")).schemaOf;
    if (snippet !== null && outline !== null && this.schemaOf(format).validate(JSON.parse(outline)))
      return this.onMatch(this.file, span.line, snippet);
    this.reader ??= format.container.open(this.file, this.signal);
    this.decide(format, span.line, (await this.reader(span)).text);
  }

  async readAll(): Promise<void> {
    const format = await this.loadFormat();
    let isTorn = false;
    const onRecord = ({ line }: LineSpan, text: string | null): void => {
      isTorn = this.decide(format, line, text) === TRUNCATED;
    };
    await format.container
      .scan(this.file, { signal: this.signal, onProgress: () => undefined }, onRecord)
      .catch((error: unknown) => {
        if (!isUnreadable(error)) throw error;
        this.damage.failure = describeError(error, this.file);
      });
    this.damage.endsMidLine = isTorn;
  }

  skip(line: number, isUnterminated: boolean): void {
    const { damage } = this;
    damage.skippedLines++;
    damage.firstSkipped = Math.min(damage.firstSkipped ?? line, line);
    damage.endsMidLine ||= isUnterminated;
  }

  /** Returns the line's parse error, if any. */
  private decide(format: RecordFormat, line: number, text: string | null): string | null {
    const parsed = parseLine(text, format.schema);
    if ("problem" in parsed) {
      this.skip(line, false);
      return parsed.problem;
    }
    const { pattern } = this.term;
    const { turns, reasons = [] } = format.textsOf?.(parsed.value, this.record) ?? { turns: [] };
    addExactArguments(
      text ?? "",
      turns.flatMap(({ toolCalls = [] }) => toolCalls),
    );
    const texts = [
      ...reasons,
      ...turns.flatMap(turnTexts).flatMap((own) => (isIn(null, own) ? own.text : [])),
    ];
    const snippet = withinTimeLimit([this.term], () => {
      const found = texts.find((own) => pattern.test(own));
      return found === undefined ? null : snippetOf(found, pattern);
    });
    if (snippet !== null) this.onMatch(this.file, line, snippet);
    return null;
  }
}
