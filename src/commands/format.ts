import { styleText } from "node:util";

/** Text from a server, with nothing left in it that a terminal would act on. */
export function printable(text: string): string {
  return text.replace(/\r\n/g, "\n").replace(/[^\P{Cc}\n\t]/gu, "\uFFFD");
}

/** For `Output.paint`, which runs in the hub, and only if the shell is a terminal that takes colour. */
export function styled(style: Parameters<typeof styleText>[0], text: string): string {
  return styleText(style, text, { validateStream: false });
}

export function firstLine(text: unknown, width: number): string {
  const [line = ""] = `${text ?? ""}`.trim().split("\n", 1);
  return line.length > width ? `${line.slice(0, width - 1).toWellFormed()}…` : line;
}

export function table(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}

/** Paints a table whose first line names its columns. */
export function headed(line: string, index: number): string {
  return index === 0 ? styled("bold", line) : line;
}

/** As in `2026-03-01 14:05:09`. */
export function localTime(at: number): string {
  return new Date(at).toLocaleString("sv");
}
