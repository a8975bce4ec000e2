import { POPULAR_SERVERS, type PopularServer } from "./servers.ts";

export interface Recognized {
  server: PopularServer;
  /** The server's own arguments are those from here on. */
  from: number;
  /** `npm exec` takes flags for itself until a `--`. */
  wantsDashes: boolean;
}

/** By the words that begin a command line, where the package that follows them comes from. */
const LAUNCHERS: [RegExp, "npm" | "pypi" | "path"][] = [
  [/^(npx|bunx|pnpx|(pnpm|yarn) dlx|bun x|npm (exec|x)|deno (run|x))$/, "npm"],
  [/^(uvx|uv (tool )?run|pipx run|py(thon[\d.]*)?)$/, "pypi"],
  [/^(node|bun|(pnpm|yarn) exec)$/, "path"],
];
const NAMES_PACKAGE = /^(-p|--package|--from|--spec)$/;
const TAKES_VALUE =
  /^(-[pw]|--(package|from|spec|registry|cache|prefix|with|python|directory|project|index(-url)?|default-index))$/;

const programName = (path: string): string => path.replace(/^.*[\\/]|\.(cmd|exe|bat)$/gi, "");
const withoutVersion = (spec: string): string => spec.replace(/^npm:/, "").replace(/(?<=.)[@=<>~[].*/, "");

/** A program on PATH, or a script in an installed package. */
function byPath(path: string): PopularServer | undefined {
  const inPackage = path.replaceAll("\\", "/").split("node_modules/").slice(1).at(-1);
  return POPULAR_SERVERS.find(({ npm, bin }) => programName(path) === bin || (npm && inPackage?.startsWith(`${npm}/`)));
}

/** Which popular server a command line runs. A container or a shell's script is never one: its flags and paths are its own. */
export function recognize(command: string, args: string[]): Recognized | undefined {
  const [program = "", ...rest] = [programName(command), ...args];
  if (/^cmd$/i.test(program) && /^\/c$/i.test(rest[0] ?? "")) {
    const inner = recognize(rest[1] ?? "", rest.slice(2));
    return inner && { ...inner, from: inner.from + 2 };
  }
  const direct = byPath(command);
  if (direct) return { server: direct, from: 0, wantsDashes: false };

  const launcher = [program];
  const packages: string[] = [];
  const sourceOf = (words: string[]): string | undefined => LAUNCHERS.find(([form]) => form.test(words.join(" ")))?.[1];
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? "";
    if (word.startsWith("-")) {
      const [option = "", inline] = word.split(/=(.*)/s);
      const value = inline ?? (TAKES_VALUE.test(option) ? args[++at] : undefined);
      if (value && NAMES_PACKAGE.test(option)) packages.push(withoutVersion(value));
    } else if (sourceOf([...launcher, word]) || (program === "uv" && word === "tool")) launcher.push(word);
    else {
      const source = sourceOf(launcher);
      // A name means another package in another registry: npm's `playwright-mcp` is not Playwright's.
      const isIt = ({ npm, pypi, bin }: PopularServer): boolean =>
        source === "npm"
          ? npm !== undefined &&
            (packages.length > 0 ? packages.includes(npm) && word === bin : withoutVersion(word) === npm)
          : source === "pypi" && withoutVersion(word).replaceAll("_", "-") === pypi;
      const server = source === "path" ? byPath(word) : POPULAR_SERVERS.find(isIt);
      return server && { server, from: at + 1, wantsDashes: program === "npm" && !args.includes("--") };
    }
  }
  return undefined;
}
