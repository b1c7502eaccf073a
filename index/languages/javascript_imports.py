"""How a JavaScript or TypeScript file would import a name, in the style of its other imports."""

import posixpath
import re
from collections.abc import Iterator, Mapping

_NODE_MODULES = {
    "assert": "",
    "child_process": "exec execSync execFile execFileSync spawn spawnSync",
    "crypto": "createHash createHmac randomBytes randomUUID",
    "events": "EventEmitter",
    "fs": "createReadStream createWriteStream existsSync mkdirSync readdirSync readFileSync statSync writeFileSync",
    "fs/promises": "mkdir readdir readFile stat writeFile",
    "http": "",
    "https": "",
    "os": "EOL homedir tmpdir",
    "path": "basename dirname extname join normalize relative resolve sep",
    "querystring": "",
    "stream": "Duplex PassThrough Readable Transform Writable",
    "url": "fileURLToPath pathToFileURL",
    "util": "inspect isDeepStrictEqual promisify",
    "zlib": "",
}
_SPECIFIER = r"""(?:\bfrom |\brequire\()(["'])([^"'\n]+)\1"""


def import_statements(name: str, path: str, texts: Mapping[str, str]) -> Iterator[str]:
    own = texts[path]
    is_module = re.search(r"(?m)^(import|export)\b", own)
    quote = "'" if own.count("'") > own.count('"') else '"'
    end = ";" if re.search(r"(?m);\s*$", own) else ""
    for specifier, binding in _sources(name, path, texts, needs_suffix=bool(is_module)):
        quoted = f"{quote}{specifier}{quote}"
        yield f"import {binding} from {quoted}{end}" if is_module else f"const {binding} = require({quoted}){end}"


def _sources(name: str, path: str, texts: Mapping[str, str], needs_suffix: bool) -> Iterator[tuple[str, str]]:
    """Each module that may have the name, with what binds it: the project's files, then packages, then Node's."""
    word, named = rf"(?<![\w$]){re.escape(name)}(?![\w$])", f"{{ {name} }}"
    declared = rf"(?:async )?(?:function\*? ?|class |const |let |var |enum |interface |type ){word}"
    listed = rf"\{{[^{{}}]*{word}[^{{}}]*\}}"
    specifiers = [found for text in (texts[path], *texts.values()) for _, found in re.findall(_SPECIFIER, text)]
    others = {other: text for other, text in texts.items() if other != path and name in text}
    for other, text in others.items():
        if re.search(rf"export {declared}|(export|module\.exports =) {listed}|exports\.{word} =", text):
            yield _relative(path, other, specifiers, needs_suffix), named
        elif re.search(rf"(export default|module\.exports =) ({declared}|{word})", text):
            yield _relative(path, other, specifiers, needs_suffix), name
    for text in others.values():
        importing = rf"(?m)^(?:import|const|let|var) ((?:\* as )?{word}|{listed}) (?:= )?" + _SPECIFIER.replace(
            "1", "2"
        )
        for binding, _, package in re.findall(importing, text):
            if not package.startswith("."):
                yield package, named if binding.startswith("{") else binding
    prefix = (
        ""
        if next((each for each in specifiers if each.removeprefix("node:") in _NODE_MODULES), "") in _NODE_MODULES
        else "node:"
    )
    for module, members in _NODE_MODULES.items():
        if name in (module, *members.split()):
            yield prefix + module, name if name == module else named


def _relative(path: str, other: str, specifiers: list[str], needs_suffix: bool) -> str:
    """Ends as the project's relative imports do: in the file's suffix, in that of its compiled form, or in none."""
    stem, suffix = posixpath.splitext(posixpath.relpath(other, posixpath.dirname(path) or "."))
    usual = next((each for each in specifiers if each.startswith(".") and not each.endswith(".json")), None)
    if usual is None:
        usual = suffix if needs_suffix and "js" in suffix else ""
    if usual.endswith("js"):
        suffix = suffix.replace("tsx", "js").replace("ts", "js")
    elif not usual.endswith((".ts", ".tsx", ".jsx")) and suffix not in (".cjs", ".mjs"):
        suffix = ""
    return f"{'' if stem.startswith('../') else './'}{stem}{suffix}"
