import pytest

from index.parsing.source import Source
from index.parsing.usage import undefined_names


@pytest.mark.parametrize(
    ("path", "code", "names"),
    [
        ("a.py", "def f(a):\n    b = 1\ndef g():\n    return b + len(c)\n", {"b", "c"}),
        ("a.py", "import os\nprint([x for x in os.sep], __file__)\n", set()),
        ("a.py", "from m import *\nhelper()\n", {"helper"}),
        ("a.py", "def f(:\n", set()),
        (
            "a.js",
            "import x, {y as z} from 'm';\nconst {p, q: r} = require('n');\n"
            "const f = (a, [b], c = 1, ...d) => { try { x(z, p, r, a, b, c, d, {k: 1}.k) } catch (e) { lost(e) } };\n",
            {"lost"},
        ),
        ("a.ts", "export function f(a: number): number { return Math.max(a, lost); }\n", {"lost"}),
        ("a.go", 'package a\nimport "path"\nfunc f(a int) int { b := path.Base(a); return lost(b) }\n', {"lost"}),
        ("A.java", "class A { int n; int f(int a) { int b = a + n; return b + lost; } }\n", {"lost"}),
        ("a.rs", "use m::x;\nfn f(a: i32) -> i32 { let b = x(a); lost(b) }\n", {"lost"}),
    ],
)
def test_undefined_names(path, code, names):
    assert undefined_names(Source(path, code.encode())) == names
