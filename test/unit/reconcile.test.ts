import { expect, test } from "vitest";
import { reconcile } from "../../src/lib/reconcile";

const node = (id: string, label: string, children: any[] = [], more = {}): any => ({
  id,
  label,
  children,
  ...more,
});
const looksOf = ({ label }: any) => label;
const tree = (one: any, two = node("2", "two")) => [node("top", "top", [one, two]), node("last", "last")];

test("a tree with no news has no row to redraw, but takes over what does not show", () => {
  const shown = tree(node("1", "one", [], { path: "old", command: "open" }));
  const [row] = shown[0].children;
  expect(reconcile(shown, tree(node("1", "one", [], { path: "new" })), looksOf)).toEqual([]);
  expect(shown[0].children[0]).toBe(row);
  expect([row.path, row.command]).toEqual(["new", undefined]);
});

test("only the row that looks different is redrawn, as the object that is on show", () => {
  const shown = tree(node("1", "reading"));
  const changed = reconcile(shown, tree(node("1", "step 300")), looksOf)!;
  expect(changed).toHaveLength(1);
  expect(changed[0]).toBe(shown[0].children[0]);
  expect(changed[0].label).toBe("step 300");
});

test("a row with other children is redrawn with them, and other top rows take a whole redraw", () => {
  const shown = tree(node("1", "one"));
  const reordered = tree(node("2", "two"), node("1", "one"));
  expect(reconcile(shown, reordered, looksOf)).toEqual([reordered[0]]);
  expect(shown).toEqual(reordered);
  expect(reconcile(shown, reordered.slice(1), looksOf)).toBeNull();
  expect(reconcile(shown, reordered.toReversed(), looksOf)).toBeNull();
});
