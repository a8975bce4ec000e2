import { Option } from "commander";
import type { Definition } from "../definition.ts";
import { onHub } from "../hub-definitions.ts";

export const DIAGNOSIS_DEFINITIONS: Definition[] = [
  onHub(
    "doctor [server]",
    "try each server step by step, and say how to fix the first step that fails",
    "doctor files",
    [new Option("--accept", "take the present definitions as reviewed, so that only later changes are flagged")],
  ),
  onHub("why <tool>", "say whether an agent can see a tool, and what hides it", "why files__write_file --agent main", [
    new Option("--agent <id>", "the agent (default: OpenClaw's default agent)"),
    new Option("--session <key>", "the session (default: the agent's main one, or else its latest)"),
  ]),
];
