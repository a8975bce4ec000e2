import type { VNode } from "preact";
import { Gate } from "./gate.tsx";
import { HubState, useVisit } from "./hooks/hub-state.ts";
import { QuestionPage } from "./inbox/question-page.tsx";
import { Shell } from "./shell.tsx";

/** The console, or the page of one question, behind the owner's sign-in. */
export function App({ isQuestion }: { isQuestion: boolean }): VNode {
  const { state, isSignedOut, complaint, trouble } = useVisit();
  const heading = isQuestion ? "Sign in to answer" : "Sign in to the console";
  return (
    <>
      <div class={trouble && "stale"}>
        {isSignedOut && <Gate heading={heading} complaint={complaint} />}
        {state && <HubState value={state}>{isQuestion ? <QuestionPage /> : <Shell />}</HubState>}
      </div>
      <p class="trouble" role="alert">
        {trouble && `${trouble} Trying again…`}
      </p>
    </>
  );
}
