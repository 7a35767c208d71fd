/** How far packed bytes may expand. Text reaches 5 to 20 times, one line over and over about 300, and zeros 1,000. */

const MAX_RATIO = 500;
/** So much may come of any input, since small files of repeats are common and harmless. */
const FREE_BYTES = 100_000_000;

export const EXPANDS_TOO_FAR = `unpacks to more than ${MAX_RATIO} times its size`;

export function expandsTooFar(storedBytes: number, plainBytes: number): boolean {
  return plainBytes > FREE_BYTES + MAX_RATIO * storedBytes;
}
