import { useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "../../errors.ts";

export type Work = () => unknown;
/** Wraps a button's work, so that its failure is shown. */
export type Attempt = (work: Work) => () => Promise<void>;

/** The last failure of some buttons. It goes at the next press, and when what they are `about` has changed. */
export function useProblem(about?: string): [problem: string | undefined, attempt: Attempt] {
  const [problem, setProblem] = useState<string>();
  useLayoutEffect(() => setProblem(undefined), [about]);
  const attempt: Attempt = (work) => async () => {
    setProblem(undefined);
    try {
      await work();
    } catch (error) {
      setProblem(messageOf(error));
    }
  };
  return [problem, attempt];
}
