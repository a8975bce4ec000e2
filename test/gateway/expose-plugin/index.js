// Somebody else's OpenClaw plugin, whose tool tells what it was given and which session it ran in.
export default {
  id: "probe",
  register(api) {
    const tool = ({ sessionKey }) => ({
      name: "probe_echo",
      description: "Repeats its arguments.",
      parameters: { type: "object", properties: { word: { type: "string", maxLength: 40 } }, required: ["word"] },
      execute: async (_id, args) => ({ content: [{ type: "text", text: args.word }], details: { args, sessionKey } }),
    });
    api.registerTool(tool, { name: "probe_echo" });
    api.on("before_tool_call", ({ params }) =>
      params.word === "forbidden" ? { block: true, blockReason: "not that word" } : undefined,
    );
  },
};
