// A Node that stays alive. Dependencies load once, and the project's own modules anew for each candidate.
//
// Arguments: the framework, and the words that the project gives it. Each question is a line of JSON with test files
// and a pattern for names. The answer goes to descriptor 3: a space once the tests begin, the coverage markers as they
// come, and then, each after a tab, the framework's report and any samples.
import { existsSync, readFileSync, writeSync } from "node:fs";
import { createRequire, register } from "node:module";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { types } from "node:util";

import { collect, run } from "./node_test.cjs";
import { listen, samples } from "./sampling.mjs";

const MOST_BYTES = 600e6;
const MOST_LEFTOVERS = 20;
const [framework, ...words] = process.argv.slice(2);
const require = createRequire(resolve("package.json"));
const generation = new Int32Array(new SharedArrayBuffer(4));
const answer = (text) => writeSync(3, text);
const ownModules = () => Object.keys(require.cache).filter((path) => !/\/node_modules\/|\.node$|node_test\.cjs$/.test(path));

async function load(file) {
  try {
    await import(pathToFileURL(resolve(file)));
  } catch (error) {
    if (error?.code !== "ERR_UNKNOWN_FILE_EXTENSION") throw error;
    require(resolve(file));
  }
  // Node keeps for ever an ES module that was required, so the next candidate's edit would go unseen.
  if (ownModules().some((path) => types.isModuleNamespaceObject(require.cache[path].exports))) throw new Error();
}

/** Mocha 12 renamed these files. */
function mochaPart(name) {
  const path = join(dirname(require.resolve("mocha/package.json")), "lib/cli", name);
  return require(existsSync(`${path}.cjs`) ? `${path}.cjs` : path);
}

let warm = false;
const frameworks = {
  async node({ files, pattern }) {
    const suites = [];
    for (const file of files) suites.push(await collect(file, () => load(file)));
    answer(" ");
    return run(suites, new RegExp(pattern));
  },

  async mocha({ files, pattern }) {
    const options = mochaPart("options").loadOptions(words);
    const plugins = await mochaPart("run-helpers").handleRequires(options.require);
    const ours = { grep: new RegExp(pattern), fgrep: undefined, invert: false, bail: false, parallel: false };
    const mocha = new (require("mocha"))({ ...options, ...plugins, ...ours, reporter: "json", reporterOption: {} });
    for (const file of [...(options.file ?? []), ...files]) {
      mocha.suite.emit("pre-require", globalThis, resolve(file), mocha);
      await load(file);
    }
    answer(" ");
    const runner = await new Promise((ended) => {
      const runner = mocha.run(() => ended(runner));
    });
    runner.dispose();
    return runner.testResults;
  },

  async jest({ files, pattern, results }) {
    const kept = words.filter((word) => !/^(--(forceExit|maxWorkers|runInBand|coverage|bail)\b|-i$)/.test(word));
    const ours = ["--runInBand", "--coverage=false", "--watchman=false", "--json", `--outputFile=${results}`];
    const select = (names) => require("jest").run([...kept, ...ours, `--testNamePattern=${names}`, ...files]);
    // Jest loads most of itself during its first run, which must not count as the test's time.
    if (!warm) await select("$never^");
    warm = true;
    answer(" ");
    await select(pattern);
    return JSON.parse(readFileSync(results));
  },
};

if (framework !== "jest") register("./screen_hooks.mjs", import.meta.url, { data: { generation } });
process.stderr.write = (text) => {
  if (/^@@\d+@@\n$/.test(text)) answer(text.trim());
  return true;
};
for await (const question of createInterface({ input: process.stdin })) {
  Atomics.add(generation, 0, 1);
  if (framework !== "jest") ownModules().forEach((path) => delete require.cache[path]);
  for (const name of Object.keys(globalThis)) if (name.startsWith("@")) delete globalThis[name];
  listen();
  const report = await frameworks[framework](JSON.parse(question)).catch(() => null);
  answer(`\t${JSON.stringify(report)}\t${JSON.stringify(samples())}\n`);
  if (process.memoryUsage.rss() > MOST_BYTES || process.getActiveResourcesInfo().length > MOST_LEFTOVERS) break;
}
process.exit();
