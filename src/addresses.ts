import { BlockList, isIP } from "node:net";

/** `special` is never a server's: link-local (where clouds keep their credentials), multicast and the like. */
export type Zone = "loopback" | "private" | "special" | "public";

const RANGES: [Zone, string[]][] = [
  ["loopback", ["127.0.0.0/8", "::1/128"]],
  ["special", ["0.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/96", "fe80::/10", "ff00::/8", "fd00:ec2::/32"]],
  ["private", ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24", "fc00::/7"]],
];

const family = (address: string): "ipv4" | "ipv6" => (address.includes(":") ? "ipv6" : "ipv4");

function within(address: string, ranges: string[]): boolean {
  const list = new BlockList();
  for (const [network = "", bits] of ranges.map((range) => range.split("/"))) {
    list.addSubnet(network, Number(bits), family(network));
  }
  return list.check(address, family(address));
}

export function zoneOf(address: string): Zone {
  return RANGES.find(([, ranges]) => within(address, ranges))?.[0] ?? "public";
}

export function withoutBrackets(hostname: string): string {
  return hostname.replace(/^\[|\]$/g, "");
}

export function isAddress(hostname: string): boolean {
  return isIP(withoutBrackets(hostname)) !== 0;
}

/** Takes a host name or an address, with or without brackets. */
export function isLoopback(host = ""): boolean {
  return /^(localhost|\[?::1\]?|(::ffff:)?127(\.\d{1,3}){3})$/i.test(host);
}
