/**
 * What a pattern on `<head><tool>` names says of the tools themselves: each way that it can go on after `head`. Empty if
 * it is about another server. `*` is any text and `?` one character.
 */
function remainders(pattern: string, head: string): string[] {
  const withStarSkipped = (rest: string): string[] => (rest.startsWith("*") ? [rest, rest.slice(1)] : [rest]);
  let rests = [pattern.replace(/\*+/g, "*")];
  for (const character of head) {
    const next = rests.flatMap(withStarSkipped).flatMap((rest) => {
      if (rest.startsWith("*")) return rest;
      return rest.startsWith(character) || rest.startsWith("?") ? rest.slice(1) : [];
    });
    rests = [...new Set(next)];
  }
  return rests;
}

export function toolsOf(pattern: string, head: string): string[] {
  const rests = remainders(pattern, head).filter(Boolean);
  return rests.includes("*") ? ["*"] : rests;
}

export function fits(pattern: string, name: string): boolean {
  return remainders(pattern, name).some((rest) => rest === "" || rest === "*");
}

/** A server's name as clients write it into their tools' names. */
export function plainName(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}
