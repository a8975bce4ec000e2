import { expect, test } from "vitest";
import { elicit } from "../../src/openclaw/chat/form.ts";
import { checkContent } from "../../src/protocol/forms.ts";

/** Plays a person who gives these replies, and then dismisses the question. */
async function fill(properties, replies, required = Object.keys(properties)) {
  const steps = [];
  const params = { message: "Why", requestedSchema: { type: "object", properties, required } };
  const result = await elicit(params, async (step) => replies[steps.push(step) - 1]);
  return { ...result, steps };
}

const FRIENDS = ["Monica", "Rachel", "Joey", "Chandler", "Ross", "Phoebe"];
const FISH = { anyOf: ["Tuna", "Salmon, smoked", "Trout"].map((title, at) => ({ const: `fish-${at}`, title })) };

test.each([
  [{ type: "string" }, "2", "2"],
  [{ type: "integer" }, "1", 1],
  [{ type: "number", minimum: 0 }, "0", 0],
  [{ type: "boolean" }, "no", false],
  [{ type: "string", enum: FRIENDS }, "5", "Ross"],
  [{ type: "string", enum: FRIENDS }, "joey", "Joey"],
  [{ type: "string", enum: ["2", "4", "8"] }, "2", "2"],
  [{ type: "string", enum: ["a", "A"] }, "A", "A"],
  [{ type: "string", enum: ["skip", "decline"] }, "decline", "decline"],
  [{ type: "string", enum: ["p1", "p2"], enumNames: ["Cats", "Dogs"] }, "Dogs", "p2"],
  [{ type: "string", enum: ["fish-0", "fish-1", "fish-2"], ...FISH }, "Trout", "fish-2"],
  [{ type: "array", items: FISH }, "1, trout, Tuna", ["fish-0", "fish-2"]],
  [{ type: "array", items: FISH }, "Salmon, smoked", ["fish-1"]],
  [{ type: "string", format: "date" }, "2028-02-29", "2028-02-29"],
])("%j takes the reply %j", async (field, reply, value) => {
  expect(await fill({ field }, [reply])).toMatchObject({ action: "accept", content: { field: value } });
});

test.each([
  [{ type: "integer" }, "1.5", "whole number"],
  [{ type: "number", maximum: 5 }, "6", "At most 5"],
  [{ type: "string", minLength: 3 }, "🦞🦞", "At least 3"],
  [{ type: "string", format: "date" }, "2027-02-29", "2030-12-31"],
  [{ type: "string", format: "email" }, "nobody", "name@example.com"],
  [{ type: "string", enum: FRIENDS }, "7", "not one of"],
  [{ type: "string", enum: ["fish-0", "fish-1", "fish-2"], ...FISH }, "4", "not one of"],
  [{ type: "array", items: FISH, maxItems: 1 }, "1,3", "At most 1"],
  [{ type: "string" }, "skip", "needs an answer"],
])("%j asks again after %j, and gives up after three tries", async (field, reply, words) => {
  const { action, steps } = await fill({ field }, Array(5).fill(reply));
  expect(action).toBe("cancel");
  expect(steps).toHaveLength(3);
  expect(steps[1].advice).toContain(words);
});

test("only choices that OpenClaw can show, and cannot confuse with a typed number, become buttons", async () => {
  const buttons = async (values, required) =>
    (await fill({ field: { type: "string", enum: values } }, [], required)).steps[0].buttons;
  expect(await buttons(["a", "b"])).toEqual(["a", "b", "Decline"]);
  expect(await buttons(["a", "b"], [])).toEqual(["a", "b", "Skip", "Decline"]);
  expect(await buttons(["Allow", "Deny"])).toEqual(["Allow", "Deny"]);
  for (const values of [FRIENDS, ["2", "4"], ["a", "A"], ["a", "b".repeat(100)]]) {
    expect(await buttons(values)).toBeUndefined();
  }
});

test("the default is the choice that is marked, and an optional field can be left empty in spite of it", async () => {
  const size = { type: "string", enum: ["S", "M"], default: "M" };
  expect((await fill({ size }, [])).steps[0].buttons).toEqual(["S", "M (default)", "Decline"]);
  expect((await fill({ size }, [], [])).steps[0].buttons).toEqual(["S", "M (default)", "Leave empty", "Decline"]);
  for (const reply of ["M (default)", "m", "2"]) expect((await fill({ size }, [reply])).content).toEqual({ size: "M" });

  const properties = { size, note: { type: "string", default: "Thanks" } };
  const sent = async (replies) =>
    checkContent({ requestedSchema: { properties } }, (await fill(properties, replies, [])).content).content;
  expect(await sent(["Leave empty", "skip"])).toEqual({ note: "Thanks" });
  expect(await sent(["skip", "leave empty"])).toEqual({ size: "M" });
});

test("required fields come first, and optional ones can be skipped one by one or all at once", async () => {
  const text = { type: "string" };
  const fields = { a: text, b: { ...text, default: "bee" }, c: text, name: text };
  const all = await fill(fields, ["Ada", "Send as it is"], ["name"]);
  expect(all.content).toEqual({ name: "Ada" });
  expect(all.steps.map(({ quote }) => quote)).toEqual(["Why\n\nname", "- a: (empty)\n- b: bee\n- c: (empty)"]);
  const some = await fill(fields, ["Ada", "Fill them in", "Skip", "skip", "sea"], ["name"]);
  expect(some.content).toEqual({ name: "Ada", c: "sea" });
  expect((await fill(fields, ["Ada", "Decline"], ["name"])).action).toBe("decline");
  expect((await fill({}, ["Accept"])).action).toBe("accept");
  expect((await fill({}, [])).action).toBe("cancel");
});
