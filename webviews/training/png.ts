import { Chart } from "chart.js";
import { api } from "./api";
import type { Dataset } from "./line-chart";

const [MARGIN, LINE] = [10, 16];

/** Saves the first chart within an element. */
export function savePng(within: Element | null, title: string): void {
  const canvas = within?.querySelector("canvas");
  if (canvas)
    void api.call("save", { name: `${title}.png`, content: chartPng(canvas, title), encoding: "base64" });
}

/** The chart with its title and legend, on the theme's background, in base64. */
function chartPng(source: HTMLCanvasElement, title: string): string {
  // A bar chart draws its own legend.
  const named = ((Chart.getChart(source)?.data.datasets ?? []) as Dataset[]).filter(
    ({ borderDash }) => borderDash !== undefined,
  );
  const [width, height, scale] = [source.clientWidth, source.clientHeight, source.width / source.clientWidth];
  const canvas = Object.assign(document.createElement("canvas"), {
    width: (width + 2 * MARGIN) * scale,
    height: (height + 3 * MARGIN + LINE * (named.length + 1)) * scale,
  });
  const context = canvas.getContext("2d");
  if (!context) return "";
  const { backgroundColor, color, fontFamily } = getComputedStyle(document.body);
  Object.assign(context, { fillStyle: backgroundColor }).fillRect(0, 0, canvas.width, canvas.height);
  context.scale(scale, scale);
  Object.assign(context, {
    fillStyle: color,
    font: `bold 13px ${fontFamily}`,
    textBaseline: "middle",
    lineWidth: 3,
  }).fillText(title, MARGIN, MARGIN + LINE / 2);
  context.drawImage(source, MARGIN, 1.5 * MARGIN + LINE, width, height);
  context.font = `11px ${fontFamily}`;
  for (const [row, { label = "", borderColor, borderDash }] of named.entries()) {
    const y = 2 * MARGIN + height + LINE * (row + 1.5);
    context.strokeStyle = borderColor as string;
    context.setLineDash(borderDash as number[]);
    context.stroke(new Path2D(`M${MARGIN} ${y}h22`));
    context.fillText(label, MARGIN + 28, y);
  }
  return canvas.toDataURL("image/png").split(",")[1] ?? "";
}
