// Shorter values, such as grades, often differ by one letter.
const MIN_TYPO_LENGTH = 4;

/** Whether one letter was added, dropped, replaced, or swapped with the next. Different digits are not a typo. */
export function isTypoOf(typed: string, word: string): boolean {
  if (word.length < MIN_TYPO_LENGTH || typed.replace(/\D/g, "") !== word.replace(/\D/g, "")) return false;
  let at = 0;
  while (at < word.length && typed[at] === word[at]) at++;
  const one = typed.slice(at);
  const other = word.slice(at);
  return (
    one.slice(1) === other ||
    one === other.slice(1) ||
    one.slice(1) === other.slice(1) ||
    one === other.charAt(1) + other.charAt(0) + other.slice(2)
  );
}
