import type { VNode } from "preact";
import { read } from "../api.ts";
import { useLoaded } from "../hooks/read.ts";
import { Notice, Problem, Solo } from "../parts/text.tsx";
import { InboxCard } from "./inbox-card.tsx";

/** The page that a caller's link opens. */
export function QuestionPage(): VNode {
  const id = new URLSearchParams(location.search).get("id") ?? "";
  const { data, problem } = useLoaded(id, () => read("item", { id }), "once");
  return (
    <Solo>
      <Problem text={problem} />
      {data?.item && <InboxCard item={data.item} />}
      {data && !data.item && (
        <Notice heading="This question is no longer open">
          It has been answered, or it has expired. If its caller still needs an answer, the next call asks again.
        </Notice>
      )}
      <a class="aside" href="./#inbox">
        Open the inbox
      </a>
    </Solo>
  );
}
