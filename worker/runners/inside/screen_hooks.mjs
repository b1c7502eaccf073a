// Gives the project's ES modules a new address for each candidate, since Node never forgets one that it has loaded.
const standIn = new URL("node_test.cjs", import.meta.url).href;
let generation;

export function initialize(data) {
  generation = data.generation;
}

export async function resolve(specifier, context, next) {
  const found = await next(specifier === "node:test" ? standIn : specifier, context);
  if (!found.url.startsWith("file:") || found.url.includes("/node_modules/") || found.url === standIn) return found;
  const url = new URL(found.url);
  url.searchParams.set("sargam", Atomics.load(generation, 0));
  return { ...found, url: url.href };
}
