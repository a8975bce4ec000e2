import { Fault } from "../errors.ts";
import { valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { mapInSlices, pauseWhenSpent } from "../slices.ts";
import { lock, whenUnlocked } from "../store/lock.ts";
import { type Page, RegistryApi } from "./api.ts";
import { type Progress, type RegistryCopy, withCopy } from "./copy.ts";
import { termReader } from "./ranking.ts";
import { type Listing, readListing } from "./server-json.ts";

/** A change can show in the list some time after the time that it bears. */
const OVERLAP_MS = 5 * 60_000;
/** Entries in one write. A registry may ignore the size that a page was asked for. */
const BATCH = 100;

interface Sync {
  url: string;
  file: string;
  signal: AbortSignal;
  onProgress(servers: number): void;
}

/** Brings a copy up to date. Each page is saved as it comes, so one that is cut off goes on from there the next time. */
export async function sync({ url, file, signal, onProgress }: Sync): Promise<void> {
  const askedAt = Date.now();
  const unlock = await whenUnlocked(() => {
    signal.throwIfAborted();
    return lock(`${file}.lock`);
  }, Infinity);
  try {
    await withCopy(file, async (copy) => {
      const { syncedAt = 0, pass } = copy.progress;
      // Another process has done it meanwhile.
      if (askedAt < syncedAt && syncedAt <= Date.now()) return;
      await using api = new RegistryApi(url, signal);
      await readList(api, copy, onProgress);
      // The earlier pages of a pass that was taken up again may be days old.
      if (pass) await readList(api, copy, onProgress);
    });
  } finally {
    unlock();
  }
}

async function readList(api: RegistryApi, copy: RegistryCopy, onProgress: Sync["onProgress"]): Promise<void> {
  let progress = copy.progress;
  const { since, syncedAt, pass } = progress;
  const termsIn = termReader();
  const cursors = new Set<string | undefined>();
  let page = await api.page(since, pass?.cursor).catch((error) => {
    // A cursor need not last.
    if (pass?.cursor && error instanceof Fault && error.kind === "rejected") return api.page(since, undefined);
    throw error;
  });
  const startedAt = pass?.startedAt ?? page.madeAt;
  for (let count = page.items.length; ; count += page.items.length) {
    const { cursor } = page;
    if (cursors.has(cursor) || cursors.add(cursor).size > LIMITS.registry.pages)
      throw new Fault("limit", "its list does not end.");
    // The next page travels while this one is saved.
    const next = cursor === undefined ? undefined : api.page(since, cursor);
    next?.catch(() => {});
    progress = await savePage(copy, page, termsIn, progress, (newest) =>
      next
        ? { syncedAt, since, newest, pass: { startedAt, cursor } }
        : { syncedAt: Date.now(), since: Math.min(startedAt - OVERLAP_MS, newest ?? Infinity), newest },
    );
    if (!next) return;
    onProgress(count);
    page = await next;
  }
}

async function savePage(
  copy: RegistryCopy,
  { items }: Page,
  termsIn: (listing: Listing) => string[],
  before: Progress,
  after: (newest: number | undefined) => Progress,
): Promise<Progress> {
  let { newest } = before;
  for (let at = 0; ; at += BATCH) {
    const changes: { listing: Listing; terms: string[] }[] = [];
    const removed: string[] = [];
    await mapInSlices(items.slice(at, at + BATCH), (item) => {
      const listing = readListing(item);
      const name = valueAt(item, "server", "name");
      if (listing?.updatedAt) newest = Math.max(newest ?? 0, listing.updatedAt);
      if (listing?.isLatest && listing.status !== "deleted") changes.push({ listing, terms: termsIn(listing) });
      else if (typeof name !== "string") return;
      // What cannot be read takes its earlier version with it.
      else if (!listing || listing.isLatest || copy.get(name)?.version === listing.version) removed.push(name);
    });
    await pauseWhenSpent();
    const isLast = at + BATCH >= items.length;
    const progress = isLast ? after(newest) : before;
    copy.save(changes, removed, progress);
    if (isLast) return progress;
  }
}
