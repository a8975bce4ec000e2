import type { Server } from "@modelcontextprotocol/server";
import type { Session, SessionListener } from "../hub/session.ts";
import type { View } from "../hub/view.ts";
import type { Topic } from "../sources/catalog.ts";

/** Reports the lists of a view that have changed for a session, once per burst. Returns the way to stop. */
export function watchLists(view: View, session: Session, report: (topic: Topic) => void): () => void {
  const due = new Set<Topic>();
  const listener: SessionListener = (server, method) => {
    const topic = method.split("/")[1] as Topic;
    if (!method.endsWith("/list_changed") || !view.covers(server, session) || due.has(topic)) return;
    due.add(topic);
    queueMicrotask(() => {
      due.delete(topic);
      report(topic);
    });
  };
  session.listeners.add(listener);
  return () => session.listeners.delete(listener);
}

/** Sends `list_changed` through a server that lives as long as its client's connection. */
export function relayChanges(view: View, session: Session, server: Server): () => void {
  return watchLists(view, session, (topic) => {
    // It is refused for a list that was not declared, and after the client has gone.
    server.notification({ method: `notifications/${topic}/list_changed` }).catch(() => {});
  });
}
