import { expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { Routes } from "../../src/sources/process/sandbox/routes.ts";

const addressesOf = (routes) => routes.all.map(({ host, port }) => `${host} ${port}`);

test.each([
  ["postgres://app:pw@DB.test/app?sslmode=require", ["db.test 5432"]],
  ["--dsn=postgresql+asyncpg://app@srv:p@ss/word@db.test:6543/app?user=a@b", ["db.test 6543"]],
  ["mysql://app:12345/rest@db.test", ["db.test 3306"]],
  ["jdbc:sqlserver://db.test;password=a@b.test", ["db.test 1433"]],
  ["mongodb://a:pw@one.test,two.test:27018/app", ["one.test 27017", "two.test 27018"]],
  ["redis://one.test,rediss://:pw@two.test", ["one.test 6379", "two.test 6379"]],
  ["other://db.test:9000 other://no-port.test", ["db.test 9000"]],
  ["https://web.test:8443 git+https://web.test:8443 mongodb+srv://cluster.test imaps://mail.test:993", []],
  ["file:///tmp/a sqlite:///a.db postgres://db.test:99999", []],
])("the routes of %s", (text, expected) => {
  const routes = new Routes([]);
  expect(routes.addFrom(text)).toBe(text);
  expect(addressesOf(routes)).toEqual(expected);
});

test("a listed host has a route only with a whole name and a port, and their number is bounded", () => {
  expect(addressesOf(new Routes(["a.test", "*.b.test:5432", "c.test:443", "d.test:5432"]))).toEqual(["d.test 5432"]);
  const many = new Routes(Array.from({ length: 100 }, (_, at) => `db${at}.test:5432`));
  expect(new Set(many.all.map(({ inside }) => inside)).size).toBe(LIMITS.sandboxRoutes);
});

test("an IP address in a URL gives way to its stand-in", () => {
  const routes = new Routes([]);
  expect(routes.addFrom("postgres://a:pw@[::1]/app")).toBe("postgres://a:pw@127.77.0.1:5432/app");
  expect(routes.all).toEqual([{ host: "::1", port: 5432, inside: "127.77.0.1" }]);
});
