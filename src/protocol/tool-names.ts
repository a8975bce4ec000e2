/** Between a server's prefix and a name of its own. */
export const SEPARATOR = "__";

/** A name in the characters that every model provider takes. */
export const safeName = (name: string): string => name.replace(/[^\w-]/g, "-");
