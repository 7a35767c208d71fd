import { basename, dirname } from "node:path";
import { displayPath } from "../../../lib/paths";
import { figure, joinParts, plural } from "../../../lib/text";
import { attemptAt, attemptIdAt, findAttempt } from "../../rollouts/attempts";
import { chain } from "../../rollouts/branches";
import type { RunCard } from "../../rollouts/card";
import { isAdvantageDerived } from "../../rollouts/groups";
import type { Attempt, AttemptSummary, Turn } from "../../rollouts/model";
import type { Gap, Rewards } from "../../rollouts/overview";
import type { RecordFile } from "../../rollouts/record-format";
import { type Fact, factBlock, facts, type Report, sections, valueFacts } from "../../rollouts/report";
import { summarizeRewards } from "../../rollouts/rewards";
import type { LocatedRun, RunIds, StepRange } from "../../rollouts/run";
import { RunRecords } from "../../rollouts/run-records";
import { sectionsOf } from "../../rollouts/steps";
import type { RolloutTable } from "../../rollouts/table";
import { addExactArguments } from "../exact-arguments";
import { nameWithoutRole } from "../join";
import { partsBreakdown, RecordsReader } from "../records-reader";
import { type FirstSamples, firstSamplesOf, type SamplesOf } from "./first-samples";
import { noteMediaColumns } from "../media-columns";
import { NO_PROMPT, prefixTurn, splitPrompt, splitReply } from "./flat-chat";
import { finishTable } from "./rows";
import type { LooseTurn, Sample } from "./sample";

/** A source's run-level details. */
export interface DumpDetails {
  /** The source's name in `sources/list.ts`. */
  name: string;
  /** Reads the run's small files. `notes` explain its figures, such as which weights were assumed. */
  describe?(run: LocatedRun, firstSamples: FirstSamples): Promise<Description>;
}

export interface Description {
  name?: string;
  model?: string | null;
  notes?: string[];
  /** Shown with every result, for an assumption that can make its scores wrong. */
  warning?: string;
  /** Settings that those files add to a record file, such as the reward weights. */
  adjust?(record: RecordFile): Pick<RecordFile, "settings" | "split">;
}

const NOUN = "rollout";

export function turnsOf({ prompt, reply, extra, fields }: Sample): LooseTurn[] {
  const split = typeof prompt === "string" ? splitPrompt(prompt) : NO_PROMPT;
  return [
    ...noteMediaColumns(typeof prompt === "string" ? split.pieces.map(prefixTurn) : prompt, {
      ...extra,
      ...fields,
    }),
    ...(typeof reply === "string" ? splitReply(reply, split) : reply),
  ];
}

/** `text` is the record that the samples came from. */
function withExactArguments(samples: Sample | Sample[], text: string): Sample | Sample[] {
  const turns = [samples].flat().flatMap(({ prompt, reply }) => [prompt, reply].flat());
  addExactArguments(
    text,
    turns.flatMap((turn) => (typeof turn === "string" ? [] : (turn.toolCalls ?? []))),
  );
  return samples;
}

/** A run of any source that `dumpSource` makes. */
export class DumpReader extends RecordsReader {
  /** A search reads a batch's rollouts one by one, and would otherwise parse the record again for each. */
  private lastBatch: { file: RecordFile; checksum: number; samples: Sample[] } | null = null;

  static async open(
    located: LocatedRun,
    details: DumpDetails,
    samplesOf: SamplesOf,
    signal: AbortSignal,
  ): Promise<DumpReader> {
    const description = (await details.describe?.(located, firstSamplesOf(located, samplesOf, signal))) ?? {};
    const records = located.records.map((record) => ({ ...record, ...description.adjust?.(record) }));
    return new DumpReader(
      located,
      details.name,
      description,
      samplesOf,
      await RunRecords.open({ ...located, records }, finishTable, signal),
    );
  }

  private constructor(
    located: LocatedRun,
    private readonly source: string,
    private readonly description: Description,
    private readonly samplesOf: SamplesOf,
    records: RunRecords,
  ) {
    super(located, records);
  }

  indexSteps(steps: StepRange): Promise<void> {
    return this.records.buildSteps(steps);
  }

  tableSoFar(): RolloutTable {
    return this.records.tableSoFar();
  }

  recordFiles(): RecordFile[] {
    return this.records.index.files.map(({ record }) => record);
  }

  card(): RunCard {
    const { located, description, records } = this;
    const name = (description.name ?? nameFromPath(located)) + (located.part?.suffix ?? "");
    return records.withFigures({
      source: this.source,
      id: name,
      name,
      model: description.model ?? null,
      environment: this.onlyEnvironment(),
      time: this.time,
      isSample: false,
      noun: NOUN,
    });
  }

  override gaps(): Gap[] {
    const { warning } = this.description;
    if (warning === undefined) return super.gaps();
    const message = `${displayPath(this.located.path)}: ${warning}`;
    return [...super.gaps(), { message, isCutShort: false, hasNoFinding: true }];
  }

  protected rewards(table: RolloutTable): Rewards {
    return summarizeRewards(table, { audit: null, breakdown: (rows) => partsBreakdown(table, rows) });
  }

  protected facts({ model, steps }: RunCard): Fact[] {
    const table = this.table();
    return facts({
      Source: this.source,
      Model: model,
      Environment: this.records.isIndexed ? this.records.environments().join(", ") : null,
      Steps:
        steps &&
        (steps.count === 1
          ? steps.first
          : `${steps.first} to ${steps.last}, ${plural(steps.count, "step")} with rollouts`),
      Advantage:
        isAdvantageDerived(table) && sectionsOf(table).sections.some(({ split }) => split === "train")
          ? "Not in the files. Computed as in GRPO: the score minus the group's mean, divided by the group's standard deviation."
          : null,
      Note: joinParts(this.description.notes ?? [], " "),
    });
  }

  ids(): RunIds {
    return { recorded: [], informal: [], attemptsAreHashes: false };
  }

  async readAttempt(id: string): Promise<Attempt> {
    const { summary, sample } = await this.readSample(id);
    const turns = chain(turnsOf(sample));
    const rollouts = summary.rollouts.map((rollout) => ({
      ...rollout,
      label: NOUN,
      turns,
      absence: null,
      get details(): Report[] {
        return detailsOf(sample, rollout.parts ?? {}, summary.numbers);
      },
    }));
    return { ...summary, rollouts, checklist: [], details: [] };
  }

  async readTurns(row: number): Promise<Turn[]> {
    const table = this.table();
    const file = table.partOf(row).record as RecordFile;
    if (table.number("item", row) > 0)
      return chain(turnsOf((await this.readSample(attemptIdAt(table, row))).sample));
    const { value, text } = await this.records.index.read(file, table.spanOf(row));
    return chain(turnsOf(withExactArguments(this.samplesOf(value, file), text) as Sample));
  }

  private async readSample(id: string): Promise<{ summary: AttemptSummary; sample: Sample }> {
    const itemOf = (samples: Sample[], table: RolloutTable, row: number): Sample =>
      samples[table.number("item", row) - 1] as Sample;
    if (this.lastBatch) {
      const { file, checksum, samples } = this.lastBatch;
      const table = this.table();
      const row = findAttempt(table, id);
      if (row >= 0 && table.partOf(row).record === file && table.spanOf(row).checksum === checksum) {
        this.assertUnchanged(file);
        return { summary: attemptAt(table, row), sample: itemOf(samples, table, row) };
      }
    }
    const { summary, record, file, table, row, text } = await this.records.read(id, NOUN);
    const samples = withExactArguments(this.samplesOf(record, file), text);
    if (!Array.isArray(samples)) return { summary, sample: samples };
    this.lastBatch = { file, checksum: table.spanOf(row).checksum, samples };
    return { summary, sample: itemOf(samples, table, row) };
  }
}

function detailsOf(
  { score, answer, extra = {}, fields }: Sample,
  parts: Record<string, number>,
  numbers: Record<string, number>,
): Report[] {
  const figures = Object.entries({ score, advantage: numbers.advantage, ...parts });
  return sections({
    Reward: factBlock(
      Object.fromEntries(figures.map(([name, value]) => [name, value == null ? null : figure(value)])),
    ),
    Fields: valueFacts({
      answer,
      ...fields,
      ...Object.fromEntries(Object.entries(extra).filter(([name]) => !Object.hasOwn(parts, name))),
    }),
  });
}

/** A run in a folder called `rollouts` is named after the parent folder. */
function nameFromPath({ path, part, folder, records, isSingleSplit }: LocatedRun): string {
  const whole = part?.of ?? path;
  if (whole !== folder) return `${basename(folder)}/${basename(whole)}`;
  // ms-swift numbers each launch, and SkyRL has one name for all.
  if (/^(v\d+-\d{8}-\d{6}|exports?|eval_only)$/.test(basename(whole)))
    return `${basename(dirname(whole))}/${basename(whole)}`;
  if (nameWithoutRole(whole) !== "" || !isSingleSplit) return basename(whole);
  return basename(dirname(whole)) + (records[0]?.split === "validation" ? `/${basename(whole)}` : "");
}
