import { getOrAdd } from "../../../lib/collections";
import { lastOfEach, lowerBound, nonFiniteIndexes } from "../../../lib/typed-arrays";
import { type History, stepsAt } from "../history";
import type { Launch } from "../log/launches";
import { type Points, pointsOf } from "../series";
import { loggedKeys, loggedName } from "../signal-keys";
import type { SignalName } from "../signals";
import { type JudgedLaunch, type Track, trackAt } from "./rule";

/** Provides each launch's signals to the rules, computing each only once. */
export function trackFinder(
  history: History,
  keysOf: (signal: SignalName) => string[],
): (launch: Launch) => Omit<JudgedLaunch, "kind"> {
  const points = new Map<string, Points>();
  const matches = new Map<RegExp, Uint32Array[]>();
  const rowsMatching = (pattern: RegExp): Uint32Array[] =>
    getOrAdd(matches, pattern, () =>
      loggedKeys(history).flatMap(({ name, column }) => (pattern.test(name) ? [column.rows.view()] : [])),
    );
  return (launch) => {
    const known = new Map<string, Track>();
    const trackOf = (keys: string[]): Track => {
      const id = keys.join("\n");
      return getOrAdd(known, id, () =>
        trackIn(
          history,
          launch,
          keys,
          getOrAdd(points, id, () => pointsOf(history, keys)),
        ),
      );
    };
    return {
      hasKey: (pattern) =>
        rowsMatching(pattern).some((rows) => (rows[lowerBound(rows, launch.first)] ?? Infinity) < launch.end),
      track: (signal) => trackOf(keysOf(signal)),
      tracks: (signal) => keysOf(signal).map((key) => trackOf([key])),
      tracksMatching: (pattern) =>
        loggedKeys(history).flatMap(({ name }) => (pattern.test(name) ? trackOf([name]) : [])),
    };
  };
}

function trackIn(history: History, { first, end }: Launch, keys: string[], points: Points): Track {
  const from = lowerBound(points.rows, first);
  const to = lowerBound(points.rows, end);
  const rows = points.rows.subarray(from, to);
  const name = loggedName(history, keys[0] ?? "");
  const { steps, order } = stepsAt(history, rows);
  const track = {
    keys,
    name,
    rows,
    steps,
    values: points.values.subarray(from, to),
  };
  const { values } = track;
  if (nonFiniteIndexes(values).length === 0) return order ? trackAt(track, order) : track;
  const finite = [];
  for (let at = 0; at < values.length; at++) if (Number.isFinite(values[at])) finite.push(at);
  if (finite.length === 0) return { ...trackAt(track, finite), isNeverFinite: values.length > 0 };
  if (!order) return trackAt(track, finite);
  const finiteTrack = trackAt(track, finite);
  return trackAt(finiteTrack, lastOfEach(finiteTrack.steps));
}
