import type { VNode } from "preact";
import type { CallEntry } from "../../serve/site/contract.ts";
import { duration, moment, unprefixed } from "../format.ts";
import { useRead } from "../hooks/read.ts";
import { keyed } from "../keyed.ts";
import { ServerPicker } from "../parts/filters.tsx";
import { Empty, Facts, Folded, Pill, Problem } from "../parts/text.tsx";
import { LatencyChart } from "./chart.tsx";

const COLUMNS = ["Time", "Call", "Caller", "Took", "Outcome"];

function Summary({ calls }: { calls: CallEntry[] }): VNode {
  const times = calls.map(({ ms }) => ms).sort((a, b) => a - b);
  const percentile = (share: number): string => duration(times[Math.ceil(share * times.length) - 1] ?? 0);
  const figures = {
    Calls: calls.length,
    "Not ok": calls.filter(({ outcome }) => outcome !== "ok").length,
    Median: percentile(0.5),
    "95th percentile": percentile(0.95),
  };
  return (
    <section class="card">
      <Facts class="totals" values={figures} />
      <LatencyChart calls={calls} />
    </section>
  );
}

function Row({ call }: { call: CallEntry }): VNode {
  const { at, server, caller, ms, outcome, arguments: sent, result } = call;
  return (
    <tr>
      <td class="muted">{moment(at)}</td>
      <td>
        <span class="tool-name">
          <span class="muted">{server} </span>
          {unprefixed(call)}
        </span>
        {sent !== undefined && <Folded summary="Arguments and result">{`${sent}\n\n${result}`}</Folded>}
      </td>
      <td class="muted">{caller}</td>
      <td>{duration(ms)}</td>
      <td>
        <Pill tone={outcome === "ok" ? "good" : /^(awaiting|denied)$/.test(outcome) ? "warn" : "bad"}>{outcome}</Pill>
      </td>
    </tr>
  );
}

function Table({ calls }: { calls: CallEntry[] }): VNode {
  return (
    <div class="card calls">
      <table>
        <thead>
          <tr>
            {COLUMNS.map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {keyed(calls)
            .reverse()
            .map(([key, call]) => (
              <Row key={key} call={call} />
            ))}
        </tbody>
      </table>
    </div>
  );
}

export function HistoryView({ server }: { server: string }): VNode {
  const { data: calls, problem } = useRead("calls", { server });
  return (
    <div class="stack">
      <div class="row">
        <ServerPicker view="history" server={server} all="All servers" />
      </div>
      <Problem text={problem} />
      {calls?.length === 0 && (
        <Empty icon="history" heading={server ? "No recent calls" : "No calls yet"}>
          Each call appears here with its time and outcome.
        </Empty>
      )}
      {calls && calls.length > 0 && (
        <>
          <Summary calls={calls} />
          <Table calls={calls} />
        </>
      )}
    </div>
  );
}
