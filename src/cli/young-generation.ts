import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

/** With less, the objects of the calls in flight outlast a collection, and are copied. More gains little. */
const YOUNG_BYTES = 16 * 1024 * 1024;

/** Under load V8 would grow its young generation by some 100 MB and keep it. Only a start-up flag can cap that size. */
export function boundYoungGeneration(): void {
  let mayGrow = true;
  new PerformanceObserver(() => {
    const size = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space")?.space_size ?? 0;
    if (mayGrow === size < YOUNG_BYTES) return;
    mayGrow = !mayGrow;
    setFlagsFromString(`--semi-space-growth-factor=${mayGrow ? 2 : 1}`);
  }).observe({ type: "gc" });
}
