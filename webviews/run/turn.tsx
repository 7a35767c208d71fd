import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Excerpt, TextAddress, TurnView } from "../../src/core/rollouts/viewer-api";
import { describeError } from "../../src/lib/errors";
import { oneLine, plural } from "../../src/lib/text";
import { Badge, Fold, Link, Notice } from "../common/controls";
import { PlainText, RichText } from "../common/text";
import { api } from "./api";
import { flagTone } from "./tones";

interface TurnBlockProps {
  attempt: string;
  rollout: string;
  turn: TurnView;
  unfolded: boolean;
}

const SHORT_OUTPUT = { lines: 6, length: 400 };
const REPLY_LINES = 40;
const REPLY_LENGTH = 3000;

export function TurnBlock({ attempt, rollout, turn, unfolded }: TurnBlockProps): VNode {
  const { index, role, origin, text, reasoning, flags } = turn;
  const address = (part: TextAddress["part"]): TextAddress => ({ attempt, rollout, turn: index, part });
  const badges = flags.map(({ name, detail }) => (
    <Badge key={name} tone={flagTone(name)} title={detail}>
      {name === "unclosed" ? "reasoning not closed" : name}
    </Badge>
  ));

  if (origin === "environment" || (origin === "prefix" && role !== "assistant")) {
    const isShort = text.lines <= SHORT_OUTPUT.lines && text.length <= SHORT_OUTPUT.length;
    if (text.length === 0) return <div class="turn-head muted">no output {badges}</div>;
    const label = (
      <>
        {origin === "prefix" ? role : "output"}, {plural(text.lines, "line")} {badges}
      </>
    );
    return (
      <Fold class="output" open={unfolded || isShort} label={label} preview={previewOf(text)}>
        <LongText address={address("text")} excerpt={text} isRich={false} isClamped={false} />
      </Fold>
    );
  }
  return (
    <div class={`turn from-${origin}`}>
      {(origin !== "model" || badges.length > 0) && (
        <div class="turn-head muted">
          {origin === "prefix" ? role : origin === "harness" && "written by the harness"} {badges}
        </div>
      )}
      {reasoning?.length === 0 && <div class="turn-head muted">no reasoning</div>}
      {reasoning && reasoning.length > 0 && (
        <Fold class="reasoning" open={unfolded} label="reasoning" preview={previewOf(reasoning)}>
          <LongText address={address("reasoning")} excerpt={reasoning} isRich isClamped={false} />
        </Fold>
      )}
      <LongText address={address("text")} excerpt={text} isRich isClamped={!unfolded} />
    </div>
  );
}

function previewOf({ start }: Excerpt): string {
  return oneLine(start.slice(0, 300));
}

interface LongTextProps {
  address: TextAddress;
  excerpt: Excerpt;
  isRich: boolean;
  /** Starts with only the first screenful. */
  isClamped: boolean;
}

/** Shows the start of a text, and fetches the rest piece by piece when asked. */
function LongText({ address, excerpt, isRich, isClamped }: LongTextProps): VNode {
  const [fetched, setFetched] = useState<string | null>(null);
  const [error, setError] = useState<string | null>(null);
  const clamped = excerpt.start.slice(0, REPLY_LENGTH).split("\n", REPLY_LINES).join("\n");
  const text = fetched ?? (isClamped && excerpt.length - clamped.length > 200 ? clamped : excerpt.start);
  const showMore = (): void =>
    void api.call("getText", { ...address, from: text.length }).then(
      (piece) => setFetched(text + piece),
      (failure: unknown) => setError(describeError(failure)),
    );
  return (
    <>
      {isRich ? <RichText text={text} /> : <PlainText text={text} />}
      {text.length < excerpt.length && (
        <Link onClick={showMore}>Show more ({plural(excerpt.length - text.length, "character")} left)</Link>
      )}
      {error !== null && <Notice tone="bad">{error}</Notice>}
    </>
  );
}
