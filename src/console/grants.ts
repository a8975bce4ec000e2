import type { GrantEntry } from "../serve/site/contract.ts";
import { act } from "./api.ts";
import { fill, h, mirror } from "./dom.ts";
import { moment } from "./format.ts";
import { button, problemLine } from "./parts.ts";
import { steady } from "./steady.ts";

/** What "Allow always" has stored, with a way to revoke each. */
export function grantList(): { element: HTMLElement; show(grants: GrantEntry[]): void } {
  const [list, problem, revoked] = [h("ul"), problemLine(), h("p", { class: "hint", role: "status" })];
  const row = ({ server, tool, holder, label = holder, grantedAt }: GrantEntry): HTMLElement => {
    const revoke = async (): Promise<void> => {
      await act("command", { name: "approvals", args: ["revoke", server, tool, holder] });
      fill(revoked, `Revoked ${tool} of ${server} for ${label}. Its next call asks again.`);
    };
    const about = h(
      "div",
      {},
      h("p", "origin", h("strong", {}, server), h("code", {}, tool)),
      h("p", {}, `For ${label}`),
      // Two holders can have one name.
      h("p", "hint", label !== holder && `${holder} · `, `since ${moment(grantedAt)}`),
    );
    return h("li", {}, about, steady(h("div", "acts", button("Revoke", problem, revoke))));
  };
  const showRows = mirror<GrantEntry>(list, ({ server, tool, holder }) => JSON.stringify([server, tool, holder]), row);
  const heading = "Always allowed";
  const attributes = { class: "card rows", "aria-label": heading, hidden: true };
  const element = h("section", attributes, h("h2", {}, heading), list, problem, revoked);
  const show = (grants: GrantEntry[]): void => {
    showRows(grants);
    if (grants.length > 0) element.hidden = false;
  };
  return { element, show };
}
