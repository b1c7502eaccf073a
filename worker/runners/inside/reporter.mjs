// A reporter for `node --test`: one JSON line a test. Subtests count as part of the test that holds them.
import { writeSync } from "node:fs";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

export default async function* report(events) {
  const finished = [];
  const printed = new Map();
  for await (const { type, data } of events) {
    const file = relative(".", data?.file?.startsWith("file:") ? fileURLToPath(data.file) : (data?.file ?? "."));
    if (type === "test:stderr") {
      printed.set(file, ((printed.get(file) ?? "") + data.message).slice(-8000));
      writeSync(2, data.message);
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const inner = finished.splice(data.nesting + 1).flat();
    const error = data.details.error?.cause ?? data.details.error;
    const failed = inner.find((test) => test.status === "failed");
    const own = {
      name: data.name,
      status: data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed",
      seconds: data.details.duration_ms / 1000,
      text: failed?.text ?? (error ? (error.stack ?? inspect(error)).slice(0, 8000) : ""),
    };
    const tests = data.details.type === "suite" ? inner.map((test) => ({ ...test, name: `${own.name} > ${test.name}` })) : [own];
    if (data.nesting) {
      (finished[data.nesting] ??= []).push(...tests);
      continue;
    }
    for (const { name, ...test } of tests) {
      if (relative(".", name) !== file) yield JSON.stringify({ ...test, test: `${file}::${name}` }) + "\n";
      else if (test.status === "failed") yield JSON.stringify({ ...test, test: file, text: printed.get(file) ?? test.text }) + "\n";
      else if (test.status === "passed") yield JSON.stringify({ ...test, test: file }) + "\n";
    }
  }
}
