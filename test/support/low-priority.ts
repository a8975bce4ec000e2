// A gateway is one long chain of work, so the other tests make way for it. What they start inherits this.
import { getPriority, setPriority } from "node:os";

setPriority(Math.max(getPriority(), 6));
