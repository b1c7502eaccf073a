// Stands in for `node:test` while candidates are screened: the real one runs its tests only once in a process.
const assert = require("node:assert");
const Module = require("node:module");
const { inspect } = require("node:util");

const { mock } = require("node:test");

const newSuite = (name, skip) => ({ name, skip, members: [], before: [], after: [], beforeEach: [], afterEach: [] });
let current = newSuite("");
let fail = () => {};

function declared(given) {
  const body = given.find((each) => typeof each === "function") ?? (() => {});
  const options = given.find((each) => each && typeof each === "object") ?? {};
  const name = given.find((each) => typeof each === "string") ?? (body.name || "<anonymous>");
  return { name, body, skip: options.skip || options.todo };
}

function test(...given) {
  current.members.push(declared(given));
  return Promise.resolve();
}

function describe(...given) {
  const { name, body, skip } = declared(given);
  const outer = current;
  outer.members.push((current = newSuite(name, skip)));
  try {
    if (!skip) body({ name });
  } finally {
    current = outer;
  }
}

for (const declare of [test, describe]) Object.assign(declare, { only: declare, skip() {}, todo() {} });
const hook = (kind) => (body) => current[kind].push(body);

/** A body ends with its promise or, if it takes one, its callback; or with an error that nothing catches. */
function call(body, context) {
  return new Promise((ended, failed) => {
    fail = failed;
    if (body.length > 1) body.call(context, context, (error) => (error ? failed(error) : ended()));
    else Promise.resolve(body.call(context, context)).then(ended, failed);
  });
}

async function perform({ name, body }, around) {
  const own = newSuite(name);
  const subtests = [];
  const context = { name, mock, assert, diagnostic() {}, plan() {}, runOnly() {}, skip() {}, todo() {} };
  for (const kind of ["after", "beforeEach", "afterEach"]) context[kind] = (hooked) => own[kind].push(hooked);
  context.before = (hooked) => subtests.push(call(hooked, context));
  context.test = (...given) => {
    const inner = declared(given);
    subtests.push(Promise.all(subtests).then(() => inner.skip || perform(inner, [own])));
    return subtests.at(-1);
  };
  try {
    for (const each of [...around.flatMap((suite) => suite.beforeEach), body]) await call(each, context);
    await Promise.all(subtests);
  } finally {
    for (const each of [...own.after, ...[...around].reverse().flatMap((suite) => suite.afterEach)]) await call(each, context);
  }
}

const holds = (member, pattern) =>
  !member.skip && (member.members ? member.members.some((inner) => holds(inner, pattern)) : pattern.test(member.name));

async function* results(around, pattern) {
  const suite = around.at(-1);
  for (const each of suite.before) await call(each, {});
  for (const member of suite.members.filter((each) => holds(each, pattern))) {
    if (member.members) {
      yield* results([...around, member], pattern);
      continue;
    }
    const [file, ...names] = [...around, member].map((each) => each.name);
    const outcome = await perform(member, around).then(
      () => ({ status: "passed" }),
      (error) => ({ status: "failed", text: String(error?.stack ?? inspect(error)).slice(0, 8000) }),
    );
    yield { test: `${file}::${names.join(" > ")}`, ...outcome };
  }
  for (const each of suite.after) await call(each, {});
}

async function collect(file, load) {
  const suite = (current = newSuite(file));
  await load();
  return suite;
}

async function run(suites, pattern) {
  const records = [];
  const caught = (error) => fail(error);
  process.on("uncaughtException", caught);
  try {
    for (const suite of suites) for await (const record of results([suite], pattern)) records.push(record);
  } finally {
    process.off("uncaughtException", caught);
    mock.reset();
  }
  return records;
}

const realLoad = Module._load;
Module._load = (name, ...rest) => (name === "node:test" ? module.exports : realLoad(name, ...rest));

// One assignment each, which is how `import` finds the names.
module.exports = exports = test;
exports.test = exports.it = test;
exports.describe = exports.suite = describe;
exports.before = hook("before");
exports.after = hook("after");
exports.beforeEach = hook("beforeEach");
exports.afterEach = hook("afterEach");
exports.mock = mock;
exports.collect = collect;
exports.run = run;
