import type { JsonObject } from "../json.ts";
import { own } from "../repair/values.ts";
import { type Inputs, template, Unusable, visible } from "./inputs.ts";
import { argumentsOf, environmentOf, wordsOf } from "./package-inputs.ts";
import type { Input, LocalPackage, Variable } from "./server-json.ts";

// The sandbox has no way to Docker's socket, so here the container is what confines. Its options are all ours.

const RUN = ["run", "-i", "--rm", "--cap-drop=ALL", "--security-opt=no-new-privileges"];
const IMAGE = /^([a-z\d][\w.-]*(?::\d+(?=\/))?(?:\/[a-z\d][\w.-]*)*)(?::(\w[\w.-]*))?(@sha256:[\da-f]{64})?$/i;
const IDLE = /^(docker|run|-i|-t|-it|--interactive|--rm|true)$/;
const VOLUME = /^\$?\{([\w-]+)\}:([^:]+)(?::(ro|rw))?$/;
const MOUNT = /^type=bind,(?:src|source)=\{([\w-]+)\},(?:dst|destination|target)=([^,]+)(?:,(ro|readonly))?$/;

function imageOf({ identifier, version, registryBaseUrl }: LocalPackage, fallback: string, inputs: Inputs): string {
  const [, name, tag, digest] = IMAGE.exec(visible(identifier)) ?? [];
  if (!name) throw new Unusable("its name is not that of an image");
  // Early entries have the host apart.
  const host = /^[^/]*[.:][^/]*\//.test(name) ? undefined : registryBaseUrl && URL.parse(registryBaseUrl)?.host;
  const pinned = tag && tag !== "latest" ? tag : version || tag || fallback;
  const image = `${host ? `${host}/` : ""}${digest ? identifier : `${name}:${pinned}`}`;
  if (!IMAGE.test(image)) throw new Unusable("it names no exact version");
  if (image.endsWith(":latest")) inputs.notes.push('its publisher names no version but "latest", so it is not pinned');
  return image;
}

/** A folder that the owner names. One that the registry names, even as a default, is never mounted. */
function mountOf(text: string, input: Input, inputs: Inputs): string[] | undefined {
  const [, name, target, mode] = VOLUME.exec(text) ?? MOUNT.exec(text) ?? [];
  const source = own(input.variables, `${name}`) as Variable | undefined;
  if (!source || !target) return undefined;
  const isRequired = input.isRequired || source.isRequired;
  const asked = { ...template(""), description: source.description || input.description, isRequired };
  const from = inputs.fill(`input.${name}`, asked)?.text;
  if (from === undefined) return [];
  const to = inputs.fill("", template(target, input.variables))?.text ?? "";
  if (/[:,]/.test(to)) return undefined;
  const readOnly = !!mode && mode !== "rw";
  inputs.notes.push(`it can ${readOnly ? "read" : "read and write"} ${from}`);
  return ["-v", `${from}:${to}${readOnly ? ":ro" : ""}`];
}

/** Of Docker's arguments: the mounts, and the variables that are set with `-e`. */
function optionsIn(from: LocalPackage, inputs: Inputs): { mounts: string[]; variables: Input[] } {
  const words = wordsOf(from.runtimeArguments);
  const mounts: string[] = [];
  const variables: Input[] = [];
  const others: string[] = [];
  for (let next = words.shift(); next; next = words.shift()) {
    const [{ word }, value] = [next, words[0]];
    const mount = value && /^(-v|--volume|--mount)$/.test(word) && mountOf(value.word, value.input, inputs);
    if (mount) mounts.push(...mount);
    else if (value && /^(-e|--env)$/.test(word) && !value.word.startsWith("-")) {
      const [name, text] = value.word.split(/=(.*)/s);
      const isListed = from.environmentVariables.some((each) => each.name === name);
      if (text || !isListed) variables.push({ ...value.input, name, value: text, default: undefined });
    } else {
      if (!IDLE.test(word) && word !== from.identifier) others.push(word);
      continue;
    }
    words.shift();
  }
  if (others.length > 0) inputs.leaveOut(others.join(" "), "could reach outside the container");
  return { mounts, variables };
}

/** The entry for an OCI image. `fallback` is the server's own version. */
export function containerEntry(from: LocalPackage, fallback: string, inputs: Inputs): JsonObject {
  const image = imageOf(from, fallback, inputs);
  const { mounts, variables } = optionsIn(from, inputs);
  const all = [...environmentOf([...from.environmentVariables, ...variables], inputs)];
  // `env` is also that of the `docker` command, which nothing confines. So it gets only what the owner gives.
  const env = all.filter(([, { isOwners }]) => isOwners).map(([name, { text }]) => [name, text]);
  const passed = all.flatMap(([name, { text, isOwners }]) => ["-e", isOwners ? name : `${name}=${text}`]);
  inputs.notes.push("its container confines it, but lets it reach any host");
  return {
    command: "docker",
    args: [...RUN, ...mounts, ...passed, image, ...argumentsOf(from.packageArguments, inputs)],
    ...(env.length > 0 && { env: Object.fromEntries(env) }),
  };
}
