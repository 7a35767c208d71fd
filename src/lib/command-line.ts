/** For a POSIX shell. A leading `~/` stays outside the quotes, so that it is expanded. */
export function commandLine(words: string[]): string {
  return words
    .map((word) => {
      const [, home = "", rest = ""] = /^(~\/)?(.*)$/s.exec(word) ?? [];
      return home + (/^[\w@%+=:,./-]+$/.test(rest) ? rest : `'${rest.replaceAll("'", "'\\''")}'`);
    })
    .join(" ");
}
