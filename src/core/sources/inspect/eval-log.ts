import { crc32 } from "node:zlib";
import * as z from "zod";
import { UserError } from "../../../lib/errors";
import { decodeLine, type LineSpan, MAX_LINE_BYTES, parseLine } from "../../../lib/formats/json-lines";
import { JsonStream, UnfinishedJsonError } from "../../../lib/formats/json-stream";
import { membersOf, type RawJson, rawObject } from "../../../lib/formats/raw-json";
import { byName } from "../../../lib/order";
import { pacer } from "../../../lib/pace";
import { sum } from "../../../lib/stats/basic";
import type { Container, Need, ScanOptions } from "../../containers/container";
import { BadMemberError, memberChunks } from "../../containers/zip";
import { type ZipDirectory, zipDirectoryOf, type ZipMember } from "../../containers/zip-directory";
import { attemptIdOf } from "./sample";
import { withoutEvents } from "./without-events";

/** A log as a zip, with one member per sample. A record's `offset` and checksum are those of its member. */

const HEADERS = ["header.json", "_journal/start.json"];
const SAMPLE = /^samples\/.*_epoch_\d+\.json$/s;
// A converter can split a sample over many members. Only its summary is then read.
const CHUNKED_SAMPLE = /_epoch_\d+\/sample\.json$/;
const JOURNAL_SUMMARIES = /^_journal\/summaries\/\d+\.json$/;
// Logs up to this size unpack quickly, so their summaries save no time.
const READ_IN_FULL_BYTES = 30_000_000;
// Summaries take a few kilobytes for each sample.
const MAX_SUMMARY_BYTES = 4_000_000_000;
// What summaries omit or shorten. These come before the events, unless an image is among the attachments.
const BEYOND_SUMMARY = ["input", "messages", "output", "metadata", "attachments"];
const NO_MEMBER = -1;

const summaryKey = z.object({ id: z.union([z.string(), z.number()]), epoch: z.number() });

export const scanEvalLog: Container["scan"] = async (file, options, onRecord) => {
  const directory = await zipDirectoryOf(file);
  const unlisted = new Map([...directory.members].filter(([name]) => SAMPLE.test(name)));
  const total = unlisted.size;
  const bytes = sum([...unlisted.values()].map(({ storedBytes }) => storedBytes));
  const hasChunks = [...directory.members.keys()].some((name) => CHUNKED_SAMPLE.test(name));
  const isSmall =
    total > 0 && sum([...unlisted.values()].map(({ plainBytes }) => plainBytes)) <= READ_IN_FULL_BYTES;
  let line = 0;
  const add: AddRecord = (member, text, problem) => {
    const span = { line: ++line, offset: member?.offset ?? NO_MEMBER, length: member?.plainBytes ?? 0 };
    onRecord(span, text, member?.checksum ?? crc32(String(line)), problem);
    options.onProgress(bytes * Math.min(1, line / Math.max(1, total)));
  };
  if (!isSmall || hasChunks)
    for await (const text of summariesOf(file, directory, options)) {
      const key = keyOf(text);
      if (key === null) continue;
      const name = `samples/${attemptIdOf(key)}.json`;
      const member = directory.members.get(name);
      add(member, member && options.inFull ? await completed(text, file, member) : text);
      unlisted.delete(name);
    }
  const pace = pacer(options.signal);
  for (const [name, member] of unlisted) {
    await pace();
    const read = await readMember(file, member);
    if (typeof read === "string") add(member, read);
    else add(member, null, `(${name}) ${read.message}`);
  }
  if (!directory.isWhole)
    throw new UserError(
      `${file} is truncated or damaged: it has no zip directory. If it is not still being written, get a complete copy.`,
    );
  return {};
};

type AddRecord = (member: ZipMember | undefined, text: string | null, problem?: string) => void;

export function openEvalLog(file: string): ReturnType<Container["open"]> {
  // Keep the directory, so that a later change to the file is reported as a change and not as damage.
  const byOffset = zipDirectoryOf(file).then(
    ({ members }) => new Map([...members.values()].map((member) => [member.offset, member])),
  );
  return async ({ line, offset }: LineSpan, need) => {
    const member = (await byOffset).get(offset);
    if (!member)
      return {
        text: "",
        checksum: crc32(String(line)),
        problem: "has a summary, but no entry in the archive",
      };
    const read = await readMember(file, member, need);
    const { checksum } = member;
    return typeof read === "string"
      ? { text: read, checksum }
      : { text: "", checksum, problem: read.message };
  };
}

/** Null if the zip is not an Inspect log. Until a run ends, the log has only its initial header. */
export async function readEvalHeader(file: string): Promise<RawJson | null> {
  const { members } = await zipDirectoryOf(file);
  let fault: UserError | null = null;
  for (const name of HEADERS) {
    const member = members.get(name);
    const read = member && (await readMember(file, member));
    if (typeof read === "string") return read;
    if (read) fault ??= new UserError(`${name} in ${file} ${read.message}. Get a complete copy.`);
  }
  if (fault) throw fault;
  return null;
}

/** Unreadable summaries only cost time, since the samples that they cover are then read in full. */
async function* summariesOf(
  file: string,
  { members }: ZipDirectory,
  { signal }: ScanOptions,
): AsyncGenerator<RawJson> {
  const journal = [...members.keys()].filter((name) => JOURNAL_SUMMARIES.test(name)).sort(byName);
  const pace = pacer(signal);
  let bytes = 0;
  for (const name of members.has("summaries.json") ? ["summaries.json"] : journal) {
    const member = members.get(name) as ZipMember;
    if ((bytes += member.plainBytes) > MAX_SUMMARY_BYTES) return;
    const chunks = memberChunks(file, member);
    try {
      for await (const item of new JsonStream(chunks).items()) {
        if (item.bytes) yield item.bytes.toString();
        await pace();
      }
    } catch (error) {
      if (!(error instanceof BadMemberError || error instanceof UnfinishedJsonError)) throw error;
    } finally {
      await chunks.return(undefined);
    }
  }
}

function keyOf(summary: RawJson): z.infer<typeof summaryKey> | null {
  // Inspect writes these two first, which saves parsing the rest twice.
  const start = /^\{\s*"id":\s*(?:"[^"\\]*"|\d+),\s*"epoch":\s*\d+(?=\s*,)/.exec(summary)?.[0];
  const parsed = parseLine(start === undefined ? summary : `${start}}`, summaryKey);
  return "value" in parsed ? parsed.value : null;
}

/** Adds to a summary from its sample. If the sample is damaged, the summary still has its score. */
async function completed(summary: RawJson, file: string, member: ZipMember): Promise<RawJson> {
  const read = await readMember(file, member, "text");
  if (typeof read !== "string" || "problem" in parseLine(read, z.unknown())) return summary;
  const added = [...membersOf(read)].filter(([key]) => BEYOND_SUMMARY.includes(key));
  return rawObject(new Map([...membersOf(summary), ...added]));
}

async function readMember(file: string, member: ZipMember, need?: Need): Promise<RawJson | BadMemberError> {
  try {
    const chunks = memberChunks(file, member);
    // The events of a very long sample would not fit in a string, but its messages may.
    if (need === "text" || member.plainBytes > MAX_LINE_BYTES) return await withoutEvents(chunks);
    const pieces: Buffer[] = [];
    for await (const chunk of chunks) pieces.push(chunk);
    return decodeLine(Buffer.concat(pieces));
  } catch (error) {
    if (error instanceof UnfinishedJsonError) return new BadMemberError("is not valid JSON");
    if (error instanceof BadMemberError) return error;
    throw error;
  }
}
