import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Cell, WeakSpots } from "../../src/core/analysis/views";
import {
  cellColumns,
  cellTexts,
  countColumn,
  describeOmitted,
  describeReversed,
  minorColumns,
  weakSpotsVerdict,
} from "../../src/core/analysis/wording";
import { termFor } from "../../src/core/query/query";
import { capitalized, joinParts, oneLine } from "../../src/lib/text";
import { Link, Notice } from "./controls";
import { TableFrame } from "./table";
import { Choice } from "./fields";

/** `by` is null for the default slices. */
export function SliceChoice({
  fields,
  by,
  onChange,
}: {
  fields: string[];
  by: string | null;
  onChange: (by: string | null) => void;
}): VNode {
  return (
    <Choice
      label="Slice by"
      value={fields.find((field) => field === by) ?? ""}
      options={[
        ["", "Default slices"],
        ...fields.map((field): [string, string] => [field, `By ${oneLine(field, 60)}`]),
      ]}
      onChange={(field) => onChange(field || null)}
    />
  );
}

export function WeakSpotsTable({
  table,
  onFilter,
  onSlice,
  listedQuestions = 10,
}: {
  table: WeakSpots;
  onFilter: (filter: string) => void;
  onSlice: (by: string) => void;
  listedQuestions?: number;
}): VNode {
  const { overall, slices, figure, questions, suggestedField } = table;
  const columns = cellColumns(table);
  const standsOut = slices.some(({ cells }) => cells.some((cell) => cell.standsOut));
  const minor = minorColumns(table);
  const classOf = (column: string = ""): string => (minor.includes(column) ? "number minor" : "number");
  const row = (by: string, name: string, cell: Cell): VNode => (
    <tr key={`${by} ${name}`} class={cell.standsOut ? "stands-out" : ""}>
      <th scope="row">{by}</th>
      <td>
        <Link title={`List them: ${cell.filter}`} onClick={() => onFilter(cell.filter)}>
          {oneLine(name, 60)}
        </Link>
      </td>
      {cellTexts(table, cell).map((text, at) => (
        <td key={at} class={classOf(columns[at])}>
          {text}
        </td>
      ))}
    </tr>
  );
  return (
    <div class="weak-spots">
      <Notice tone={standsOut ? "warning" : "plain"}>
        {weakSpotsVerdict(table)}{" "}
        {suggestedField !== null && (
          <Link onClick={() => onSlice(suggestedField)}>Slice by {oneLine(suggestedField, 60)}</Link>
        )}
      </Notice>
      <TableFrame label="Weak spots" isWide>
        <thead>
          <tr>
            <td colSpan={2} />
            {columns.map((name) => (
              <th key={name} scope="col" class={classOf(name)}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{row("", "all", overall)}</tbody>
        {slices.map(({ by, cells }) => (
          <tbody key={by}>{cells.map((cell, at) => row(at === 0 ? by : "", cell.name, cell))}</tbody>
        ))}
      </TableFrame>
      <p class="muted weak-spots-key">
        A task with several {table.noun}s counts once under Tasks, and once per {table.noun} under{" "}
        {countColumn(table)}. Adds is a slice's contribution to the overall figure.{" "}
        {joinParts([figure.note, ...describeOmitted(table)], " ")}
      </p>
      {questions.map((list) => (
        <Questions key={list.key} list={list} listed={listedQuestions} onFilter={onFilter} />
      ))}
    </div>
  );
}

function Questions({
  list: { title, caveat, failed: questions },
  listed,
  onFilter,
}: {
  list: WeakSpots["questions"][number];
  listed: number;
  onFilter: (filter: string) => void;
}): VNode | null {
  const [count, setCount] = useState(listed);
  if (questions.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      {caveat !== null && <Notice tone="warning">{caveat}</Notice>}
      <ul class="failed-questions">
        {questions.slice(0, count).map(({ text, failed, asked, reversed, example, filter }) => (
          <li key={text}>
            {failed} of{" "}
            <Link title="List the samples that have this question" onClick={() => onFilter(filter)}>
              {asked} asked
            </Link>
            {describeReversed(reversed)}: {oneLine(text, 400)}{" "}
            <Link
              title="List the sample that the reasons below come from"
              onClick={() =>
                onFilter(`${filter} ${termFor("run", example.run)} ${termFor("task", example.task)}`)
              }
            >
              Example
            </Link>
            {example.reasons.map(({ side, reason }) => (
              <div key={side} class="muted" title={`The judge's reason in ${example.attempt}`}>
                <strong>{capitalized(side)}:</strong> {oneLine(reason, 600)}
              </div>
            ))}
          </li>
        ))}
      </ul>
      {count < questions.length && (
        <Link onClick={() => setCount(questions.length)}>Show {questions.length - count} more</Link>
      )}
    </>
  );
}
