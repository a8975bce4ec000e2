/** Options for a client that gives the name "Ada" when it is asked, and says "word" when it is sampled. */
export const ANSWERING = {
  capabilities: { elicitation: { form: {} }, sampling: {} },
  handlers: {
    "elicitation/create": () => ({ action: "accept", content: { name: "Ada" } }),
    "sampling/createMessage": () => ({ role: "assistant", model: "m", content: { type: "text", text: "word" } }),
  },
};
