import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  LinearScale,
  Tooltip,
} from "chart.js";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { TaskDifference } from "../../src/core/rollouts/viewer-api";
import { countWhere } from "../../src/lib/collections";
import { plural, signed } from "../../src/lib/text";
import { Notice } from "../common/controls";
import { themeValue, useThemeChanges } from "../common/theme";
import { useQuery } from "../common/use-query";
import { api } from "./api";

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

// More bars than pixels show nothing more. They are sorted, so an even pick keeps the shape and both ends.
const MAX_BARS = 1000;

export function DifferenceChart({
  revision,
  onOpenAttempt,
}: {
  revision: string;
  onOpenAttempt: (attempt: string) => void;
}): VNode {
  const { value: tasks, error } = useQuery([revision], () => api.call("getDifferences", null));
  const canvas = useRef<HTMLCanvasElement>(null);
  const open = useRef(onOpenAttempt);
  const theme = useThemeChanges();
  useEffect(() => {
    open.current = onOpenAttempt;
  });
  useEffect(() => {
    if (!canvas.current || !tasks) return undefined;
    const chart = new Chart(
      canvas.current,
      configure(thin(tasks), (attempt) => open.current(attempt)),
    );
    return () => chart.destroy();
  }, [tasks, theme]);

  if (error !== null) return <Notice tone="bad">{error}</Notice>;
  const count = (sign: number): number =>
    countWhere(tasks ?? [], ({ difference }) => Math.sign(difference) === sign);
  const summary = `The challenger is behind on ${plural(count(-1), "sample")}, level on ${count(0)} and ahead on ${count(1)}.`;
  return (
    <>
      <p>
        {tasks && summary} <span class="muted">A click on a bar opens its sample.</span>
      </p>
      <div class="chart">
        <canvas
          ref={canvas}
          role="img"
          aria-label={`The difference on each sample, from worst to best. ${summary}`}
        />
      </div>
    </>
  );
}

function thin(tasks: TaskDifference[]): TaskDifference[] {
  if (tasks.length <= MAX_BARS) return tasks;
  return Array.from({ length: MAX_BARS }).flatMap(
    (_, bar) => tasks[Math.round((bar * (tasks.length - 1)) / (MAX_BARS - 1))] ?? [],
  );
}

function configure(tasks: TaskDifference[], onOpen: (attempt: string) => void): ChartConfiguration<"bar"> {
  const [ahead, behind, ink, grid] = ["charts-green", "charts-red", "foreground", "panel-border"].map(
    (name) => themeValue(`--vscode-${name}`),
  );
  const font = { family: themeValue("--vscode-font-family"), size: 11 };
  return {
    type: "bar",
    data: {
      labels: tasks.map(({ label }) => label),
      datasets: [
        {
          data: tasks.map(({ difference }) => difference),
          backgroundColor: tasks.map(({ difference }) =>
            difference === 0 ? ink : difference > 0 ? ahead : behind,
          ),
          minBarLength: 1,
          maxBarThickness: 48,
          categoryPercentage: 1,
          barPercentage: tasks.length > 300 ? 1 : 0.8,
        },
      ],
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      onClick: (_event, [bar]) => {
        const task = bar && tasks[bar.index];
        if (task) onOpen(task.attempt);
      },
      scales: {
        x: { grid: { display: false }, ticks: { display: tasks.length <= 12, color: ink, font } },
        y: {
          title: { display: true, text: "challenger minus king", color: ink, font },
          grid: { color: ({ tick }) => (tick.value === 0 ? ink : grid) },
          ticks: { color: ink, font, maxTicksLimit: 7 },
        },
      },
      plugins: {
        tooltip: { displayColors: false, callbacks: { label: ({ raw }) => signed(Number(raw), 3) } },
      },
    },
  };
}
