import type { VNode } from "preact";

export function WholeNumber({
  label,
  title,
  value,
  onChange,
}: {
  label: string;
  title: string;
  value: number;
  onChange: (value: number) => void;
}): VNode {
  return (
    <label title={title}>
      {label}{" "}
      <input
        type="number"
        min={1}
        max={1e6}
        step={1}
        defaultValue={value}
        onInput={({ currentTarget }) =>
          currentTarget.value !== "" && currentTarget.validity.valid && onChange(Number(currentTarget.value))
        }
      />
    </label>
  );
}

export function Choice<Value extends string>({
  label,
  value,
  options,
  onChange,
}: {
  label: string;
  value: Value;
  options: [Value, string][];
  onChange: (value: Value) => void;
}): VNode {
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => onChange(currentTarget.value as Value)}
    >
      {options.map(([option, words]) => (
        <option key={option} value={option}>
          {words}
        </option>
      ))}
    </select>
  );
}

export function Search({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (value: string) => void;
}): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
    />
  );
}
