import { callLine, shownCall } from "../../commands/long-work.ts";
import { Fault } from "../../errors.ts";
import { type CallRecord, isIn, type Outcome, progressOf } from "../../hub/calls/record.ts";
import type { CallResult } from "../../hub/calls/routed-call.ts";
import { unfinishedOutcome } from "../../hub/calls/unfinished.ts";
import type { Hub } from "../../hub/hub.ts";
import { type JsonObject, listOf, membersOf } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { textBlock } from "../../repair/blocks.ts";
import type { FileResults } from "../files/file-results.ts";
import { resultIdOf } from "../files/result-files.ts";
import type { Results } from "../results/results.ts";
import { textIn } from "../results/truncation.ts";
import { CALLS_TOOL } from "./agent-tools.ts";
import { ENDINGS } from "./outcome-message.ts";
import type { Run } from "./runs.ts";

/** What the host gives a tool of ours beside its arguments. */
export interface Execution {
  signal?: AbortSignal;
  showProgress(text: string): void;
}

/** In a group, or the shared main session, one conversation has the calls of several people. */
const belongsTo = ({ person, conversation }: Run, record: CallRecord): boolean =>
  record.maker.holder === person.holder && isIn(conversation, record);

/** Tells of the tool in the answer of a call that is still running, if the run has it. */
export function withWayToWait(answer: CallResult, run: Run | undefined): CallResult {
  const { result, tool, runningAs } = answer;
  if (!runningAs || !run?.hasCallsTool) return answer;
  const text = `To wait for it in this turn, call the tool ${CALLS_TOOL} with {"id":"${runningAs}","waitSeconds":60}.`;
  return { result: { ...result, content: [...listOf(result.content), textBlock(text)] }, tool };
}

/** The host takes only text and images from a plugin's tool. */
function blocksOf({ content, structuredContent }: JsonObject): JsonObject[] {
  const json = JSON.stringify(structuredContent, null, 2);
  const blocks = listOf(content)
    .map(membersOf)
    .filter((block) => json === undefined || textIn(block) !== json)
    .map((block) => (block.type === "image" ? block : textBlock(textIn(block) ?? JSON.stringify(block))));
  return json === undefined ? blocks : [textBlock(json), ...blocks];
}

/** The tool with which an agent lists, awaits, collects and cancels the calls that go on without it. */
export class CallsTool {
  readonly #hub: Hub;
  readonly #results: Results;
  readonly #fileResults: FileResults;

  constructor(hub: Hub, results: Results, fileResults: FileResults) {
    this.#hub = hub;
    this.#results = results;
    this.#fileResults = fileResults;
  }

  /** Resolves to the blocks of its answer. */
  async run(
    { id, waitSeconds, cancel }: JsonObject,
    run: Run | undefined,
    execution: Execution,
  ): Promise<JsonObject[]> {
    const { list } = this.#hub.calls;
    if (!run) throw new Fault("usage", 'This run cannot be told about its calls. The user can send "/clawspan calls".');
    if (!id) {
      if (cancel) throw new Fault("usage", 'Give the "id" of the call to cancel.');
      const { records, notes } = await list.select((each) => !!each.collectable && belongsTo(run, each));
      const lines = records.map((each) => callLine(shownCall(each)));
      if (lines.length === 0) return [textBlock("No call is held, running or uncollected.")];
      return [textBlock([...lines, ...notes, 'Give an "id" to wait for that call, or to get its result.'].join("\n"))];
    }
    const found = list.get(`${id}`.trim().toLowerCase());
    if (!found?.collectable || !belongsTo(run, found)) throw noSuchCall();
    if (cancel && !found.outcome) await list.cancel(found.id);
    const waitMs = Math.min(Math.max(0, Number(waitSeconds) || 0) * 1000, LIMITS.callsToolWaitMs);
    const record = await this.#collect(found.id, cancel ? LIMITS.cancelWaitMs : waitMs, execution);
    if (!record) throw noSuchCall();
    if (!record.outcome) return this.#blocks(unfinishedOutcome(record, this.#hub.site.address?.url), run);
    const lead = textBlock(`Call ${record.id} has ended. ${ENDINGS[record.state]}.`);
    return [lead, ...(await this.#blocks(record.outcome, run, resultIdOf(record)))];
  }

  async #collect(id: string, ms: number, { signal, showProgress }: Execution): Promise<CallRecord | undefined> {
    const { list } = this.#hub.calls;
    let shown = "";
    const show = (): void => {
      // A channel would read a server's words as Markdown.
      const progress = progressOf(this.#hub.store.tryRead(() => list.get(id)) ?? {}).replace(/[`*_~<[\]]/g, " ");
      if (progress && progress !== shown) showProgress(progress);
      shown = progress;
    };
    const timer = setInterval(show, LIMITS.showProgressMs);
    try {
      if (ms > 0) show();
      return await list.collect(id, ms, signal);
    } finally {
      clearInterval(timer);
    }
  }

  async #blocks(outcome: Outcome, run: Run, resultId?: string): Promise<JsonObject[]> {
    if (!("result" in outcome)) return [textBlock(("fault" in outcome ? outcome.fault : outcome.error).message)];
    const { result, tool } = outcome;
    if (!tool)
      return [
        textBlock(
          await this.#results.fit(JSON.stringify(await this.#fileResults.finish({ result, resultId }, run)), run),
        ),
      ];
    // No App draws from this tool's answer.
    return blocksOf(await this.#fileResults.finish({ ...outcome, resultId, tool: { ...tool, _meta: undefined } }, run));
  }
}

function noSuchCall(): Fault {
  return new Fault("not-found", "You have no such call here. A call is gone once its outcome has been given.");
}
