import type { Session, SessionListener } from "../hub/session.ts";
import type { View } from "../hub/view.ts";
import type { Message } from "../protocol/messages.ts";

/** Reports what a view's servers say to a session outside any call. A burst of list changes counts once. */
export function overhear(view: View, session: Session, report: (notification: Message) => void): () => void {
  const due = new Set<string>();
  const listener: SessionListener = (server, method, params) => {
    if (!method.endsWith("/list_changed")) return void (view.shows(server, session) && report({ method, params }));
    // The change may be that the session is no longer shown this server.
    if (due.has(method) || !view.covers(server, session)) return;
    due.add(method);
    queueMicrotask(() => {
      due.delete(method);
      report({ method });
    });
  };
  return session.listen(listener);
}
