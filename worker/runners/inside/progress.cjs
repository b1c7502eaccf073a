// Mocha's JSON reporter says nothing until the end, and a long silence would be taken for a hang.
exports.mochaHooks = { afterEach: () => void require("node:fs").writeSync(2, ".") };
