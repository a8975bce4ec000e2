import type { VNode } from "preact";

const ICONS = {
  mark: "M2.5 16.5h19M5 20c0-9 3-15 7-15s7 6 7 15M12 5v11.5",
  servers: "M4 4h16v6H4zM4 14h16v6H4zM7.5 7h.01M7.5 17h.01",
  tools: "M4 7l5 5-5 5M12 18h8",
  inbox: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h4.5l1 2.5h5l1-2.5H20",
  work: "M12 3.5a8.5 8.5 0 1 0 0 17a8.5 8.5 0 0 0 0-17M12 7.5V12l3 2",
  keys: "M8 11a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M11.2 12.3L19.5 4M16.5 7l3 3",
  history: "M3 12h4l3-7 4 14 3-7h4",
  logs: "M4 6h16M4 10h10M4 14h16M4 18h7",
};

export type IconName = keyof typeof ICONS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function Brand(): VNode {
  return (
    <div class="brand">
      <Icon name="mark" />
      Clawspan
    </div>
  );
}
