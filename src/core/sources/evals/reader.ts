import { basename } from "node:path";
import { displayPath } from "../../../lib/paths";
import { figure, plural } from "../../../lib/text";
import type { Need } from "../../containers/container";
import { type Finding, finding, firstFew, placeAt } from "../../findings/finding";
import { attemptAt, findAttempt } from "../../rollouts/attempts";
import type { RunCard } from "../../rollouts/card";
import type { Attempt, AttemptSummary, Rollout } from "../../rollouts/model";
import type { Gap, Rewards } from "../../rollouts/overview";
import { type Fact, factBlock, facts, type Report, sections } from "../../rollouts/report";
import { pooledMean, summarizeRewards } from "../../rollouts/rewards";
import type { LocatedRun, RunIds } from "../../rollouts/run";
import { BadRecordError } from "../../rollouts/run-index";
import { RunRecords } from "../../rollouts/run-records";
import type { RolloutTable } from "../../rollouts/table";
import { partsBreakdown, RecordsReader } from "../records-reader";
import { auditHeadlines, type CheckedHeadline } from "./headline";
import { withReported } from "./reported";
import { finishTable } from "./rows";
import type { EvalTranscript } from "./sample";
import type { EvalDescription, EvalFormat } from "./source";

interface EvalParts {
  /** The source's name. */
  name: string;
  evals: Record<string, EvalFormat>;
  description: EvalDescription;
}

const NOUN = "rollout";

/** A run of any source that `evalSource` makes. */
export class EvalReader extends RecordsReader {
  /** By attempt id: why a listed record could not be read. */
  private readonly unreadable = new Map<string, string>();

  static async open(located: LocatedRun, parts: EvalParts, signal: AbortSignal): Promise<EvalReader> {
    const { name, description } = parts;
    const records = located.records.map((record) => ({ ...record, ...description.adjust?.(record) }));
    const finish = (table: RolloutTable): RolloutTable =>
      finishTable(description.finish?.(table) ?? table, name);
    return new EvalReader(located, await RunRecords.open({ ...located, records }, finish, signal), parts);
  }

  private constructor(
    located: LocatedRun,
    records: RunRecords,
    private readonly parts: EvalParts,
  ) {
    super(located, records);
  }

  get unsearched(): string | undefined {
    return this.parts.description.unsearched;
  }

  card(): RunCard {
    const { id, name, model, benchmark, time, contenders } = this.parts.description;
    const { path, part } = this.located;
    const suffix = part?.suffix ?? "";
    const ownName = name ?? basename(part?.of ?? path);
    return this.records.withFigures({
      source: this.parts.name,
      id: (id ?? ownName) + suffix,
      name: ownName + suffix,
      model: model ?? null,
      environment: benchmark ?? this.onlyEnvironment(),
      time: time ?? this.time,
      isSample: false,
      noun: NOUN,
      ...(contenders && { contenders }),
    });
  }

  override gaps(): Gap[] {
    const { description } = this.parts;
    const isWhole = !this.located.part && this.records.isIndexed && this.records.index.isWhole();
    const gap = (isWhole ? description.gapIn?.(this.table()) : null) ?? description.gap;
    const gaps = [...super.gaps(), ...this.unreadableGaps()];
    // A truncated file does not show how the run ended.
    if (!gap || this.isSomeRecords() || gaps.some(({ isCutShort }) => isCutShort)) return gaps;
    const message = `${displayPath(this.located.path)} is not the whole run: ${gap}.`;
    return [...gaps, { message, isCutShort: false, hasNoFinding: true, isUnfinished: true }];
  }

  override findings(): Finding[] {
    const audited = this.records.isIndexed
      ? [...firstFew(this.unreadFindings()), ...auditHeadlines(this.headlines()).findings]
      : [];
    return [...(this.parts.description.findings ?? []), ...super.findings(), ...audited];
  }

  ids(): RunIds {
    const { id } = this.parts.description;
    return { recorded: id ? [id] : [], informal: [], attemptsAreHashes: false };
  }

  async readAttempt(id: string, need?: Need): Promise<Attempt> {
    const { summary, table, row, transcript } = await this.readTranscript(id, need);
    const {
      turns,
      tools,
      absence = "No transcript was recorded.",
      checklist = [],
      details = [],
    } = transcript;
    const own = summary.rollouts.map((rollout): Rollout => {
      const figures = Object.entries({ score: rollout.score, ...rollout.parts });
      const scoreName = table.word("scoreName", row);
      const scores = figures.map(([name, value]) => [name, value === null ? null : figure(value)] as const);
      return {
        ...rollout,
        label: NOUN,
        turns,
        tools,
        absence: turns.length === 0 ? absence : null,
        details: [
          ...sections({ Score: factBlock({ "scored by": scoreName, ...Object.fromEntries(scores) }) }),
          ...details,
        ],
      };
    });
    const others = (transcript.others ?? []).map((other): Rollout => ({
      ...other,
      side: other.id,
      role: "sub-agent",
      score: null,
      uncountedScore: null,
      flags: [],
      absence: null,
    }));
    return { ...summary, rollouts: [...own, ...others], checklist, details: [] };
  }

  override readReports(): Promise<Report[]> {
    return Promise.resolve(this.parts.description.reports ?? []);
  }

  protected facts({ model }: RunCard): Fact[] {
    const { name, description } = this.parts;
    return facts({ Source: name, Model: model, Benchmark: description.benchmark, ...description.facts });
  }

  protected rewards(table: RolloutTable): Rewards {
    const headlines = this.headlines();
    const { audit } = auditHeadlines(headlines);
    const rewards = {
      ...summarizeRewards(table, { audit, breakdown: (rows) => partsBreakdown(table, rows) }),
      pooled: this.parts.description.hasPooledMean ? pooledMean(table) : undefined,
      headlines: headlines.map(({ name, stated, recomputed, rule }) => ({ name, stated, recomputed, rule })),
    };
    return withReported(rewards, headlines, this.onlyEnvironment());
  }

  /** A bad record must not end a search or an export. */
  private async readTranscript(
    id: string,
    need?: Need,
  ): Promise<{ summary: AttemptSummary; table: RolloutTable; row: number; transcript: EvalTranscript }> {
    try {
      const { summary, record, file, table, row, text } = await this.records.read(id, NOUN, need);
      const item = (table.number("item", row) || 1) - 1;
      const format = this.parts.evals[file.format] as EvalFormat;
      const transcript = await format.transcriptOf(record, { file, item, text, fields: summary.fields });
      return { summary, table, row, transcript };
    } catch (error) {
      if (!(error instanceof BadRecordError)) throw error;
      this.unreadable.set(id, error.message);
      const table = this.records.tableSoFar();
      const row = findAttempt(table, id);
      return {
        summary: attemptAt(table, row),
        table,
        row,
        transcript: { turns: [], absence: error.message },
      };
    }
  }

  private unreadFindings(): Finding[] {
    const table = this.table();
    if (!table.hasWords("own.unread")) return [];
    const { codes, values } = table.words("own.unread");
    return [...codes].flatMap((code, row) => {
      const file = table.partOf(row).record?.file;
      const message = `Part of this rollout's text was not read. ${values[code] ?? ""} Get a complete copy.`;
      return code > 0 && file ? finding("bad-file", placeAt(file), message) : [];
    });
  }

  private unreadableGaps(): Gap[] {
    const [first] = this.unreadable.values();
    const message = `Could not read the text of ${plural(this.unreadable.size, NOUN)}. ${first ?? ""} Get a complete copy.`;
    return first === undefined ? [] : [{ message, isCutShort: false }];
  }

  private isSomeRecords(): boolean {
    const { part } = this.located;
    return part !== undefined && part.suffix !== `@${part.section ?? ""}`;
  }

  /** A part of a run shows only its own section's figures, never those of the whole run. */
  private headlines(): CheckedHeadline[] {
    const table = this.table();
    return table.once("headlines", () => {
      const found = (this.isSomeRecords() ? [] : (this.parts.description.headlines?.(table) ?? [])).filter(
        ({ section }) => !this.located.part || section === this.onlyEnvironment(),
      );
      return this.records.index.isWhole()
        ? found
        : found.map((headline) => ({
            ...headline,
            missing: headline.missing ?? "some records could not be read",
          }));
    });
  }
}
