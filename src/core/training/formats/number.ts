/** A value as Python prints it: `0.5`, `nan`, `-inf`, `np.float64(0.5)`, `tensor(1., device='cuda:0')`. */
const PRINTED = /^\s*(?:[\w.]+\(\[?)?([+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan\b|inf(?:inity)?\b))/i;

/** The number that the text starts with, and whether that is all that it holds. Null if there is none. */
export function leadingNumber(text: string): { value: number; isWhole: boolean } | null {
  const [matched, digits] = PRINTED.exec(text) ?? [];
  if (matched === undefined || digits === undefined) return null;
  const value = /inf/i.test(digits) ? (digits.startsWith("-") ? -Infinity : Infinity) : Number(digits);
  const rest = text.slice(matched.length);
  return {
    value,
    isWhole: (matched.includes("(") ? /^(\]?\)|\]?, *[a-z_]+=.*\))\s*$/s : /^\s*$/).test(rest),
  };
}
