/** Long base64 is checked so much at a time, so that its bytes are never all in memory. */
const CHECKED_CHARS = 16 * 1024;
const scratch = new Uint8Array((CHECKED_CHARS / 4) * 3);

/** How much of its start is known to be standard base64 with no padding. The last slice is never looked at. */
export function soundStartOf(data: string): number {
  let at = 0;
  try {
    for (; at + CHECKED_CHARS < data.length; at += CHECKED_CHARS) {
      if (scratch.setFromBase64(data.slice(at, at + CHECKED_CHARS)).written < scratch.length) break;
    }
  } catch {
    // The slice at `at` holds something else.
  }
  return at;
}
