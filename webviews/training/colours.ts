/** Hues that keep apart on both dark and light. Past them, the dashes change, so colour is never all that tells two runs apart. */
const HUES = [
  "#3b8eea",
  "#e8832a",
  "#2fa866",
  "#d6479b",
  "#9a6ee0",
  "#17a8b5",
  "#c9a100",
  "#e05252",
  "#8a9a2b",
  "#a9764f",
];
const DASHES = [[], [6, 3], [2, 2], [8, 3, 2, 3]];

export interface Stroke {
  colour: string;
  dash: number[];
}

export function strokeOf(index: number = 0): Stroke {
  return {
    colour: HUES[index % HUES.length] ?? "",
    dash: DASHES[Math.floor(index / HUES.length) % DASHES.length] ?? [],
  };
}
