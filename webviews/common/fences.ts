export interface TextBlock {
  /** Null for prose, and "" for a fence that names no language. */
  language: string | null;
  text: string;
}

/** Splits Markdown at its fenced code blocks. A fence that is never closed runs to the end. */
export function splitFences(text: string): TextBlock[] {
  const blocks: { language: string | null; lines: string[] }[] = [{ language: null, lines: [] }];
  let fence = "";
  for (const line of text.split("\n")) {
    const [, marks, language = ""] = /^ {0,3}(`{3,}|~{3,}) *([\w+#.-]*) *$/.exec(line) ?? [];
    if (marks && fence === "") {
      fence = marks;
      blocks.push({ language: language.toLowerCase(), lines: [] });
    } else if (marks?.startsWith(fence) && language === "") {
      fence = "";
      blocks.push({ language: null, lines: [] });
    } else blocks.at(-1)?.lines.push(line);
  }
  return blocks
    .map(({ language, lines }) => ({
      language,
      text: language === null ? lines.join("\n").replace(/^\n+/, "").trimEnd() : lines.join("\n"),
    }))
    .filter(({ language, text: content }) => language !== null || content !== "");
}
