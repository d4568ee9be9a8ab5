import { countBy } from "es-toolkit";
import { expect, test } from "vitest";
import { seededRandom, shuffled } from "../../src/base/random.ts";

const draws = (count, ...parts) => Array.from({ length: count }, seededRandom(...parts));

test("a random sequence depends on its seed's parts, their order and their boundaries", () => {
  expect(draws(5, "a", 1)).toEqual(draws(5, "a", 1));
  expect(new Set([draws(1, "a", 1), draws(1, "a", 2), draws(1, "a1"), draws(1, 1, "a")].flat()).size).toBe(4);
});

test("numbers spread evenly from 0 up to 1", () => {
  const tenths = countBy(draws(20_000, 0), (value) => Math.floor(value * 10));
  expect(Object.keys(tenths).join("")).toBe("0123456789");
  for (const count of Object.values(tenths)) expect(Math.abs(count - 2000)).toBeLessThan(150);
});

test("a shuffle gives every order equally often, and leaves its input alone", () => {
  const [items, random] = [Object.freeze(["a", "b", "c"]), seededRandom(0)];
  const orders = countBy(Array.from({ length: 6000 }), () => shuffled(items, random).join(""));
  expect(Object.keys(orders).sort()).toEqual(["abc", "acb", "bac", "bca", "cab", "cba"]);
  for (const count of Object.values(orders)) expect(Math.abs(count - 1000)).toBeLessThan(100);
});
