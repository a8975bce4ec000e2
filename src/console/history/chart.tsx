import type { VNode } from "preact";
import type { CallEntry } from "../../serve/site/contract.ts";
import { duration, moment } from "../format.ts";

// Heights are in pixels and widths in per cent, so the chart fits any screen and its text keeps its size.
const TOP = 10;
const BOTTOM = 170;

/** Each call's time on a logarithmic scale, since calls differ by orders of magnitude. Oldest on the left. */
export function LatencyChart({ calls }: { calls: CallEntry[] }): VNode {
  const power = (ms: number): number => Math.log10(Math.max(ms, 1));
  const low = Math.floor(Math.min(...calls.map(({ ms }) => power(ms))));
  const high = Math.max(low + 1, Math.ceil(Math.max(...calls.map(({ ms }) => power(ms)))));
  const y = (value: number): number => BOTTOM - ((value - low) / (high - low)) * (BOTTOM - TOP);
  const x = (index: number): string => `${((index + 0.5) / calls.length) * 100}%`;
  const powers = Array.from({ length: high - low + 1 }, (_, step) => low + step);
  return (
    <svg class="chart" height={BOTTOM + 24} role="img" aria-label="The time that each call took">
      {powers.map((each) => (
        <g>
          <line class="rule" x1={0} x2="100%" y1={y(each)} y2={y(each)} />
          <text x={-8} y={y(each) + 4} text-anchor="end">
            {duration(10 ** each)}
          </text>
        </g>
      ))}
      {calls.map(({ server, subject, ms, outcome }, index) => (
        <g class={outcome === "ok" ? "mark" : "mark bad"}>
          <title>{`${server} ${subject}: ${duration(ms)}, ${outcome}`}</title>
          <line x1={x(index)} x2={x(index)} y1={BOTTOM} y2={y(power(ms))} />
          <circle cx={x(index)} cy={y(power(ms))} r={calls.length > 120 ? 2 : 3.5} />
        </g>
      ))}
      <text x={0} y={BOTTOM + 20}>
        {moment(calls[0]?.at ?? 0)}
      </text>
      <text x="100%" y={BOTTOM + 20} text-anchor="end">
        {moment(calls.at(-1)?.at ?? 0)}
      </text>
    </svg>
  );
}
