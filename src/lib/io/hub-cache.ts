import { randomBytes } from "node:crypto";
import { copyFile, mkdir, readFile, rename, rm, stat, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { writeSafely } from "./safe-write";

/** The cache that Hugging Face's own tools keep, in their layout, so that a file is downloaded once for all. */

/** A file of a dataset on the Hub, whose content is known beforehand. */
export interface HubFile {
  repo: string;
  revision: string;
  path: string;
  sha256: string;
}

export const COMMIT = /^[0-9a-f]{40}$/;

export function isRepoId(text: string): boolean {
  return /^(\w[\w.-]*\/)?\w[\w.-]*$/.test(text) && !/--|\.\./.test(text);
}

/** Revisions and paths become places in the cache, which they must not lead out of. */
export function isHubPath(text: string): boolean {
  return text.split("/").every((step) => !/^\.{0,2}$|[\\:\p{Cc}]/u.test(step));
}

export function hubHome(): string {
  return (
    pathSetting("HF_HOME") ?? join(pathSetting("XDG_CACHE_HOME") ?? join(homedir(), ".cache"), "huggingface")
  );
}

/** An environment variable that names a place. Python's client expands a leading `~` too. */
export function pathSetting(name: string): string | undefined {
  const value = process.env[name];
  return value ? value.replace(/^~(?=$|[\\/])/, () => homedir()) : undefined;
}

export class RepoCache {
  readonly lockFolder: string;
  private readonly folder: string;

  constructor(private readonly file: HubFile) {
    const root =
      pathSetting("HF_HUB_CACHE") ?? pathSetting("HUGGINGFACE_HUB_CACHE") ?? join(hubHome(), "hub");
    const name = `datasets--${file.repo.replace("/", "--")}`;
    this.folder = join(root, name);
    this.lockFolder = join(root, ".locks", name);
  }

  /** The cached files that may be the one wanted. Only a hash can tell. */
  async candidates(): Promise<string[]> {
    const { revision, sha256 } = this.file;
    const commit = COMMIT.test(revision) ? revision : await readFile(this.ref(), "utf8").catch(() => "");
    const places = [...(COMMIT.test(commit.trim()) ? [this.snapshot(commit.trim())] : []), this.blob(sha256)];
    const stats = await Promise.all(places.map((place) => stat(place).catch(() => null)));
    // A snapshot is mostly a link to the blob, and one look at that is enough.
    return places.filter(
      (_, index) =>
        stats[index]?.isFile() && stats.findIndex((other) => other?.ino === stats[index]?.ino) === index,
    );
  }

  blob(etag: string): string {
    return join(this.folder, "blobs", etag);
  }

  /** Lists a downloaded blob under its commit and its name. */
  async publish(commit: string, etag: string): Promise<void> {
    const snapshot = this.snapshot(commit);
    await mkdir(dirname(snapshot), { recursive: true });
    const temporary = `${snapshot}.${randomBytes(4).toString("hex")}.tmp`;
    try {
      // Windows lets few users make links.
      await symlink(relative(dirname(snapshot), this.blob(etag)), temporary).catch(() =>
        copyFile(this.blob(etag), temporary),
      );
      await rename(temporary, snapshot);
    } finally {
      await rm(temporary, { force: true });
    }
    if (this.file.revision !== commit) await writeSafely(this.ref(), commit);
  }

  private snapshot(commit: string): string {
    return join(this.folder, "snapshots", commit, this.file.path);
  }

  private ref(): string {
    return join(this.folder, "refs", this.file.revision);
  }
}
