import { signIn } from "./api.ts";
import { fill, h } from "./dom.ts";
import { button, enterPresses, problemLine, type Screen, solo } from "./parts.ts";

export function codeForm(label: string, complaint?: string): HTMLElement {
  const problem = problemLine();
  const input = h("input", {
    class: "code",
    required: true,
    "aria-label": "Code",
    placeholder: "XXXX-XXXX-XXXX-XXXX",
    autocomplete: "one-time-code",
    spellcheck: "false",
  });
  // The whole link will do as well.
  const submit = async (): Promise<unknown> => input.reportValidity() && signIn(input.value.replace(/.*code=/, ""));
  const enter = button(label, problem, submit, "primary");
  fill(problem, complaint);
  return h("div", "stack", enterPresses(h("form", "row", input, enter), enter), problem);
}

export function codeAdvice(): (string | HTMLElement)[] {
  const [chat, shell] = [h("code", {}, "/clawspan console"), h("code", {}, "clawspan console")];
  return ["Send ", chat, " in a direct chat, or run ", shell, ", and enter the code here."];
}

/** What a browser sees until it has signed in. */
export function gateScreen(heading: string, complaint?: string): Screen {
  const warning = h("p", "hint", "Type the code only on this page. Never give it to an agent.");
  const advice = h("p", "muted", ...codeAdvice());
  return { element: solo(h("section", "card", h("h1", {}, heading), advice, codeForm("Sign in", complaint), warning)) };
}
