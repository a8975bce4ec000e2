import type { VNode } from "preact";
import { useHub } from "../hooks/hub-state.ts";
import { hashOf } from "../route.ts";

export function SearchBox(props: { label: string; value: string; onType(value: string): void }): VNode {
  const { label, value, onType } = props;
  return (
    <input
      type="search"
      placeholder={label}
      aria-label={label}
      autocapitalize="off"
      value={value}
      onInput={({ currentTarget }) => onType(currentTarget.value)}
    />
  );
}

/** A choice of server, which goes into the address of `view`. With `all`, the first option has that label and no server. */
export function ServerPicker({ view, server, all }: { view: string; server: string; all?: string }): VNode {
  // The address may name one that has been removed.
  const names = new Set([...(all ? [""] : []), ...useHub().servers.map(({ name }) => name), server]);
  return (
    <select
      aria-label="Server"
      value={server}
      onChange={({ currentTarget }) => location.replace(hashOf(view, currentTarget.value))}
    >
      {[...names].map((name) => (
        <option key={name} value={name}>
          {name || all}
        </option>
      ))}
    </select>
  );
}
