import { presentOnly } from "../../../lib/collections";
import type { RolloutTable, TaskName } from "../../rollouts/table";
import { hash } from "../hashes";

/** How a benchmark's tasks pair across runs. Hold-outs depend on these hashes, so they must never change. */

// Such as `17`, `sample_17` or `q-17`. Two benchmarks, or two shuffles of one, give these to different tasks.
const COUNTER = /^(?:(?:sample|task|item|problem|question|example|doc|row|test|id|q)?[\s_-]?\d+)$/i;

export function isCounter(id: string): boolean {
  return COUNTER.test(id);
}

/**
 * A task with a real name, such as `django__django-11099`, pairs by that name, even across tools. Tools name benchmarks
 * differently, so the benchmark only separates tasks within one tool. A counter id pairs by the task's content, or else
 * within one tool's benchmark.
 */
export function taskNamer(source: string): (table: RolloutTable, row: number) => TaskName {
  return (table, row) => {
    const id = table.word("own.task", row);
    const content = table.word("own.content", row);
    const benchmark = table.word("own.benchmark", row);
    const start = hash(
      JSON.stringify(
        !isCounter(id) ? ["task", id] : content ? ["content", content] : [source, benchmark, id],
      ),
    );
    // Questions about one long document are different tasks, but stay on one side of a hold-out.
    const subject = table.word("own.wholeContent", row) || start;
    const image = table.word("own.images", row) || undefined;
    const details = presentOnly({ [`${source} benchmark`]: benchmark || undefined, image });
    const key = `${benchmark} ${subject} ${id}${image ? ` ${image}` : ""}`;
    return { key, identity: { content: start, subject, details } };
  };
}
