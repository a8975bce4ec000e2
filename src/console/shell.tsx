import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { inFrame, signOut } from "./api.ts";
import { UnlockBar } from "./gate.tsx";
import { HistoryView } from "./history/history-view.tsx";
import { useHub } from "./hooks/hub-state.ts";
import { useProblem } from "./hooks/problem.ts";
import { InboxView } from "./inbox/inbox-view.tsx";
import { KeysView } from "./keys/keys-view.tsx";
import { LogsView } from "./logs-view.tsx";
import { Button } from "./parts/button.tsx";
import { Brand, Icon, type IconName } from "./parts/icon.tsx";
import { Problem } from "./parts/text.tsx";
import { useRoute } from "./route.ts";
import { serversPage } from "./servers/pages.tsx";
import { ToolsView } from "./tools/tools-view.tsx";
import { WorkView } from "./work-view.tsx";

interface View {
  name: IconName;
  label: string;
  /** It is given what follows its name in the address. */
  show(...parts: string[]): VNode;
}

const SERVERS: View = { name: "servers", label: "Servers", show: serversPage };
const VIEWS: View[] = [
  SERVERS,
  { name: "tools", label: "Tools", show: (server = "", tool = "") => <ToolsView server={server} chosen={tool} /> },
  { name: "inbox", label: "Inbox", show: () => <InboxView /> },
  { name: "work", label: "Work", show: () => <WorkView /> },
  { name: "keys", label: "Keys", show: (name = "") => <KeysView name={name} /> },
  { name: "history", label: "History", show: (server = "") => <HistoryView server={server} /> },
  { name: "logs", label: "Logs", show: (server = "") => <LogsView server={server} /> },
];

/** The console: its navigation, and the view that the address names. */
export function Shell(): VNode {
  const { canAct, inbox } = useHub();
  const [name, ...parts] = useRoute();
  const [problem, attempt] = useProblem(name);
  const view = VIEWS.find((each) => each.name === name) ?? SERVERS;
  const waiting = inbox.length;
  useLayoutEffect(() => void scrollTo(0, 0), [name, parts[0]]);
  useLayoutEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Clawspan` : "Clawspan";
  }, [waiting]);
  return (
    <div class={canAct ? "shell" : "shell read-only"}>
      <header class="top">
        <Brand />
        <nav aria-label="Views">
          {VIEWS.map((each) => (
            <a key={each.name} href={`#${each.name}`} aria-current={each === view ? "page" : undefined}>
              <Icon name={each.name} />
              <span>{each.label}</span>
              {each.name === "inbox" && waiting > 0 && <span class="badge">{waiting}</span>}
            </a>
          ))}
        </nav>
        {!inFrame && (
          <Button class="plain" onPress={attempt(signOut)}>
            Sign out
          </Button>
        )}
      </header>
      <main>
        <Problem text={problem} />
        {inFrame && !canAct && <UnlockBar />}
        <h1 class="unseen">{view.label}</h1>
        {view.show(...parts)}
      </main>
    </div>
  );
}
