import type { Turn } from "../rollouts/model";

/** Vision and audio datasets keep their media in columns beside the messages, which Rollscope does not read. */

const KINDS = new Map<string, Turn["lost"]>([
  ["image", "image"],
  ["images", "image"],
  ["video", "other"],
  ["videos", "other"],
  ["audio", "other"],
  ["audios", "other"],
]);
// A coding task's `image` is a container's, so text counts only if it looks like a media file.
const MEDIA_FILE = /\.(png|jpe?g|gif|webp|bmp|tiff?|mp4|avi|mov|mkv|webm|wav|mp3|flac|ogg|m4a)\b/i;
// A data URL, Base64, or a Parquet file's bytes, which are decoded as text.
const MEDIA_BYTES = /^data:|^[\w+/]{200}|\uFFFD/;
const PLACEHOLDER = /<(image|video|audio)>/;

/** Marks the first user message as incomplete if the row has media, so that an export leaves the row out. */
export function noteMediaColumns<One extends Pick<Turn, "role" | "text" | "lost">>(
  messages: One[],
  columns: Record<string, unknown>,
): One[] {
  const isMedia = (value: unknown): boolean =>
    typeof value === "string"
      ? MEDIA_BYTES.test(value) ||
        MEDIA_FILE.test(value) ||
        (value !== "" && messages.some(({ text }) => PLACEHOLDER.test(text)))
      : typeof value === "object" && value !== null && !(Array.isArray(value) && value.length === 0);
  // A nested column, such as Hugging Face's image type, may have been flattened to `image.path`.
  const kindOf = (name: string): Turn["lost"] => KINDS.get(name.split(".", 1)[0]?.toLowerCase() ?? "");
  const column = Object.keys(columns).find((name) => kindOf(name) && isMedia(columns[name]));
  const first =
    column === undefined ? undefined : (messages.find(({ role }) => role === "user") ?? messages[0]);
  return first ? messages.with(messages.indexOf(first), { ...first, lost: kindOf(column ?? "") }) : messages;
}
