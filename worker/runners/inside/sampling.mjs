// Calls an edited function on inputs like those that the tests gave it, to show which candidates behave alike.
// The edited file calls `sargamHear` with each call's arguments, and sets `sargamFunctions` to the old and the new.
import { createHash } from "node:crypto";
import { inspect } from "node:util";
import { Script } from "node:vm";

const MOST_INPUTS = 2;
const VARIATIONS = 10;
const LONGEST = 400;
const MILLISECONDS = 20;
const limited = new Script("sargamCall()");
const show = (value) => inspect(value, { depth: 5, breakLength: Infinity });
const hash = (text) => createHash("sha1").update(text).digest();
const digest = (value) => hash(show(value)).toString("hex", 0, 6);
const inputs = new Map();

function isPlain(value, depth = 4) {
  if (value === null || typeof value !== "object") return !["function", "symbol"].includes(typeof value);
  const isData = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isData && depth > 0 && Object.values(value).every((part) => isPlain(part, depth - 1));
}

/** A value of the same kind. Numbers keep their sign and sequences stay non-empty, as functions often require. */
function vary(value, below) {
  const pick = (options) => options[below(options.length)];
  if (typeof value === "boolean") return !value;
  if (typeof value === "number") {
    const near = pick([value + 1, value - 1, value + 2, value * 2, Math.trunc(value / 2), 1 + below(12)]);
    return near * value > 0 ? near : value + 1;
  }
  if (!(typeof value === "string" || Array.isArray(value)) || !value.length) return value;
  const [one, other] = [below(value.length), below(value.length)];
  const [head, tail] = [value.slice(0, one), value.slice(one)];
  const options = [head.concat(value.slice(other, other + 1), tail), tail.concat(head), value.slice(0, one + 1)];
  if (value.length > 1) options.push(head.concat(tail.slice(1)));
  return Array.isArray(value) && below(2) ? varyOne(value, below) : pick(options);
}

function varyOne(parts, below) {
  const place = below(parts.length);
  return parts.map((part, at) => (at === place ? vary(part, below) : part));
}

function outcome(callee, given, tries = 5) {
  const before = process.cpuUsage();
  const own = structuredClone(given);
  globalThis.sargamCall = () => callee(...own);
  try {
    const result = limited.runInThisContext({ timeout: MILLISECONDS });
    return isPlain(result) ? digest([result, own]) : "!object";
  } catch (error) {
    // The limit is on the clock, and a busy machine may have let the call run for little of that.
    const starved = error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT" && process.cpuUsage(before).user < 500 * MILLISECONDS;
    return starved && tries > 1 ? outcome(callee, given, tries - 1) : `!${error?.name}`;
  }
}

export function listen() {
  inputs.clear();
  globalThis.sargamFunctions = globalThis.sargamCall = undefined;
  globalThis.sargamHear = (given) => {
    if (inputs.size < MOST_INPUTS && isPlain(given) && show(given).length < LONGEST) inputs.set(show(given), structuredClone(given));
  };
}

/** For a digest of each input, digests of the two outcomes. One that starts with `!` is an error. */
export function samples() {
  const found = {};
  globalThis.sargamHear = () => {};
  for (const [shown, given] of globalThis.sargamFunctions ? inputs : []) {
    let draws = 0;
    const below = (count) => hash(`${shown} ${draws++}`).readUInt32BE() % count;
    for (let round = 0; round < VARIATIONS; round++) {
      const varied = varyOne(given, below);
      found[digest(varied)] ??= globalThis.sargamFunctions.map((callee) => outcome(callee, varied));
    }
  }
  return found;
}
