import ipaddr from "ipaddr.js";

/** `special` is never a server's: link-local (where clouds keep their credentials), multicast and the like. */
export type Zone = "loopback" | "private" | "special" | "public";

const ranges = (...cidrs: string[]): ReturnType<typeof ipaddr.parseCIDR>[] =>
  cidrs.map((cidr) => ipaddr.parseCIDR(cidr));

/** The first that fits counts. */
const ZONES = {
  loopback: ranges("127.0.0.0/8", "::1/128"),
  special: ranges("0.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/96", "fe80::/10", "ff00::/8", "fd00:ec2::/32"),
  private: ranges("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24", "fc00::/7"),
};

export function zoneOf(address: string): Zone {
  return ipaddr.subnetMatch(ipaddr.process(address), ZONES, "public") as Zone;
}
