import type { ComponentChildren, VNode } from "preact";
import type { Fact, Report, ReportBlock } from "../../src/core/rollouts/run";
import { printable } from "../../src/lib/text";
import { Notice } from "../common/controls";
import { PlainText } from "../common/text";
import { useQuery } from "../common/use-query";
import { api } from "./api";

export function Page({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    <div class="scroll" tabIndex={0} role="group" aria-label={label}>
      <div class="page">{children}</div>
    </div>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Table({ columns, rows }: { columns: string[]; rows: ComponentChildren[][] }): VNode {
  return (
    <table>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column}>{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells, row) => (
          <tr key={row}>
            {cells.map((cell, column) => (
              <td key={column}>{typeof cell === "string" ? printable(cell) : cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Facts({ facts }: { facts: Fact[] }): VNode {
  return (
    <dl class="facts">
      {facts.map(({ label, value }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{printable(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

export function ReportSection({ report }: { report: Report }): VNode {
  return (
    <Section title={report.title}>
      {report.blocks.map((block, index) => (
        <Block key={index} block={block} />
      ))}
    </Section>
  );
}

function Block({ block }: { block: ReportBlock }): VNode {
  if (block.kind === "facts") return <Facts facts={block.facts} />;
  if (block.kind === "table") return <Table columns={block.columns} rows={block.rows} />;
  return (
    <div class="report-text">
      {block.label && <h3>{block.label}</h3>}
      {block.text === "" ? <p class="muted">(empty)</p> : <PlainText text={block.text} />}
    </div>
  );
}

export function LogsTab({ revision }: { revision: string }): VNode {
  const { value: reports, error } = useQuery([revision], () => api.call("getReports", null));
  return (
    <Page label="Logs">
      {error !== null && <Notice tone="bad">{error}</Notice>}
      {reports?.length === 0 && <Notice tone="plain">This run has no progress or log file here.</Notice>}
      {reports?.map((report) => (
        <ReportSection key={report.title} report={report} />
      ))}
    </Page>
  );
}
