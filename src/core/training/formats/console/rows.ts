import { getOrAdd } from "../../../../lib/collections";
import { isAboutTraining, isTrainingMetric, ROLE, roleOf } from "../../log/keys";
import { type Column, Draft, type Log, type Shape, type TextShape } from "../../log/log";

export interface NamedValue {
  name: string;
  /** `eval/` or `test/` for an evaluation's value, even if its name has no such prefix. */
  section: string;
  environment?: string;
  value: number;
}

// Model output can produce any number of shapes. A trainer produces few.
const MAX_SHAPES = 5000;

/** Adds rows parsed from free text. Each gets a shape, which is used later to drop lines that only look like rows. */
export class TextRows {
  readonly draft = new Draft();
  private readonly shapes = new Map<string, Shape>();

  constructor(private readonly log: Log) {}

  add(
    values: NamedValue[],
    about: Pick<TextShape, "marker" | "total" | "isKnownTrainer" | "isEpoch" | "isStepless">,
    place: { format: string; line: number; step: number },
  ): boolean {
    const { draft, log } = this;
    const id = `${about.marker} ${about.total} ${values.map(({ section, name }) => section + name).join()}`;
    const hasMetric = (): boolean =>
      isAboutTraining(values.map(({ name }) => name)) &&
      values.some(
        ({ name, value }) => (!Number.isInteger(value) || values.length > 2) && isTrainingMetric(name),
      );
    if (!this.shapes.has(id) && this.shapes.size >= MAX_SHAPES && !about.isKnownTrainer && !hasMetric())
      return false;
    draft.clear();
    for (const value of values) draft.add(columnFor(log, value), value.value);
    const shape = getOrAdd(this.shapes, id, () =>
      log.addShape(log.firstKeyOf(draft).name, { ...about, keys: values.length, hasMetric: false }),
    );
    if (shape.text) shape.text.hasMetric ||= hasMetric();
    draft.shape = shape;
    return log.addRow(draft, place.format, place.line, place.step);
  }
}

export function columnFor(log: Log, { name, section, environment }: Omit<NamedValue, "value">): Column {
  if (section === "") return log.column(name);
  const role = roleOf(name);
  if (role === 0 || role & ROLE.validation) return log.column(name);
  return log.column(`${section}${environment === undefined ? "" : `${environment}/`}${name}`, {
    name,
    environment,
  });
}
