import { readFile } from "node:fs/promises";
import { messageOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { isPictureType } from "../../repair/blocks.ts";
import type { Host } from "../host.ts";
import type { Run } from "../turns/runs.ts";
import type { ResultFile } from "./result-files.ts";

export type ImageBlock = { type: "image"; data: string; mimeType: string };

const JPEG_QUALITY = 85;

/** The files that came as pictures which a model takes. */
const picturesAmong = (files: ResultFile[]): ResultFile[] =>
  files.filter(({ isInline, mimeType }) => isInline && isPictureType(mimeType)).slice(0, LIMITS.pictures.count);

/**
 * Shows a model the pictures of a result. Under Tool Search and in a script, the host writes a result out as JSON text.
 * There the pictures stay out of it, and are added to the answer of whichever tool of the host's names their files.
 */
export class Pictures {
  readonly #host: Host;
  readonly #unshown = new WeakMap<Run, ResultFile[]>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** The blocks that go in the result itself. */
  forResult(files: ResultFile[], run: Run): Promise<ImageBlock[]> | ImageBlock[] {
    if (run.calls === "directly" || !run.isEmbedded) return this.#blocks(picturesAmong(files));
    this.showLater(files, run);
    return [];
  }

  showLater(files: ResultFile[], run: Run): void {
    this.#unshown.getOrInsert(run, []).push(...picturesAmong(files));
  }

  /** The blocks to add to an answer that the model is about to get. */
  forAnswer(texts: string[], run: Run): Promise<ImageBlock[]> {
    const { named = [], others = [] } = Object.groupBy(this.#unshown.get(run) ?? [], ({ id }) =>
      texts.some((text) => text.includes(id)) ? "named" : "others",
    );
    this.#unshown.set(run, others);
    return this.#blocks(named.slice(0, LIMITS.pictures.count));
  }

  /** One that cannot be shown is left out. The result still names its file. */
  async #blocks(files: ResultFile[]): Promise<ImageBlock[]> {
    const blocks: ImageBlock[] = [];
    for (const file of files) {
      await this.#block(file).then(
        (block) => blocks.push(block),
        (error) => this.#host.warn(`The picture ${file.name} cannot be shown to the model: ${messageOf(error)}`),
      );
    }
    return blocks;
  }

  async #block({ path, mimeType }: ResultFile): Promise<ImageBlock> {
    const { media } = this.#host.api.runtime;
    const { side, bytes } = LIMITS.pictures;
    const buffer = await readFile(path);
    const { width = 0, height = 0 } = (await media.getImageMetadata(buffer)) ?? {};
    if (buffer.length <= bytes && Math.max(width, height) <= side)
      return { type: "image", data: buffer.toString("base64"), mimeType };
    const smaller = await media.resizeToJpeg({
      buffer,
      maxSide: side,
      quality: JPEG_QUALITY,
      withoutEnlargement: true,
    });
    if (smaller.length > bytes) throw new Error("it is too large");
    return { type: "image", data: smaller.toString("base64"), mimeType: "image/jpeg" };
  }
}
