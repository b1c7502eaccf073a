import random
import re
from collections import defaultdict

import pytest

from index.adapt import Scope, adapt, insertions, starter_set
from index.corpus import Corpus
from index.edits.abstract import abstract
from index.edits.counts import Counts, edit_key
from index.edits.gaps import Gap
from index.edits.mining import Example, mine
from index.edits.render import render
from index.edits.spans import Line
from index.languages import LANGUAGES, PYTHON, language_of
from index.patch import Patch
from index.starter.__main__ import main
from tests.index.histories import build, edited, grown

NOTHING = Counts({})
SCOPE = Scope({"limit": 1, "width": 1, "widths": 0.2}, {"size": 1}, {"'name'": 1}, {"10": 1})


def line(text):
    return Line(text, PYTHON)


def texts(text, starter=NOTHING, team=NOTHING, nearest=(), limit=300):
    return [found.text for found in adapt(line(text), SCOPE, PYTHON, starter, team, nearest, limit)]


@pytest.mark.parametrize(
    ("before", "after", "key"),
    [
        ("if a < b:", "if a <= b:", "< => <="),
        ("f(a, b)", "f(b, a)", "$N , $N => $2 , $0"),
        ("x = a.b(c)", "x = list(a.b(c))", "$E => list ( $0 )"),
        ("x = d[k + 1]", "x = d.get(k + 1)", "[ $I ] => . get ( $1 )"),
        ("x = a + b", "x = abs(a + b)", "$X => abs ( $0 )"),
        ("f(a)", "f(a, secret=secret)", "=> , ?N0 = ?N0"),
        ("f(a, 'x')", "f(a, 'private')", "$S => ?S0"),
    ],
)
def test_an_edit_is_abstracted(before, after, key):
    assert key in [edit_key(span.left, right) for span, right in abstract(line(before), line(after))]


def test_abstracted_edits_hold_no_names_or_literals_and_reproduce_their_change():
    draw = random.Random(0)
    atoms = ["zq1", "zq2.zq3", "'zq4'", "7.77", "len(zq5)", "zq6[zq1]", "f'zq{zq7}'", "None", "zq2.get(zq8, 1)"]
    scope = Scope(
        *(dict.fromkeys(pool, 1) for pool in ([f"zq{n}" for n in range(9)],) * 2 + (["'zq4'", "f'zq{zq7}'"], ["7.77"]))
    )
    reproduced = 0
    for _ in range(150):
        parts = [draw.choice(atoms) for _ in range(3)]
        shape = draw.choice(["return {} + {} * {}", "if {} and {} in {}:", "zq0({}, {}, key={})"])
        before = shape.format(*parts)
        parts[draw.randrange(3)] = draw.choice(atoms)
        after = shape.format(*parts)
        keys = [edit_key(span.left, right) for span, right in abstract(line(before), line(after))]
        assert not re.search("zq|77", " ".join(keys))
        if keys:
            team = mine([Example(before, after, 1, "")], PYTHON)
            assert after in [found.text for found in adapt(line(before), scope, PYTHON, NOTHING, team, [], 5000)]
            reproduced += 1
    assert reproduced > 100


@pytest.mark.parametrize(
    "text",
    ["x = f(a, key=-1, *rest)[1:-1]", "if not (a or b) and c.d is None:", "return {k: v ** 2}", "from a.b import c"],
)
def test_new_tokens_are_spaced_as_pep_8_asks(text):
    assert render(line(""), line(text).texts) == text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("while low < high:", "while low <= high:"),
        ("if x<y :  # same", "if x<=y :  # same"),
        ("return gcd(a, b)", "return gcd(b, a)"),
        ("value = options['a']", "value = options.get('a')"),
        ("for i in range(n):", "for i in range(n + 1):"),
        ("area = widht * 2", "area = width * 2"),
        ("if count:", "if count is not None:"),
    ],
)
def test_the_starter_set_knows_common_repairs(before, after):
    assert after in texts(before, starter_set(PYTHON), limit=40)


@pytest.mark.parametrize(
    "text", ["", "# only", "x = (", ")]", "'''", "$0 ? é = ¿", "a + " * 2000 + "b", "f(a, b)", "[" * 500]
)
def test_any_line_gives_distinct_results_in_order(text):
    found = adapt(line(text), SCOPE, PYTHON, starter_set(PYTHON), NOTHING, [Patch("f(a)", "f(a, 1)", "")], 50)
    chances = [each.probability for each in found]
    assert len({each.text for each in found} - {text}) == len(found) <= 50
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) <= 1.0001


def test_no_line_gap_scope_or_past_patch_makes_adapting_raise():
    draw = random.Random(4)
    pieces = [*"()[]{}.,=:?$'\"#\\\t⏎¶é", "", " ", " a", "b", "if ", "$0", "?N0", "1", "'s'", "//", "\n    "]

    def junk():
        return "".join(draw.choices(pieces, k=draw.randrange(9)))

    proposed = 0
    for language in LANGUAGES * 12:
        above, text, below, new = (junk() for _ in range(4))
        scope = Scope(*({"": 1, junk(): 1, "x": 0} for _ in range(4)))
        past = [Patch(text, new, ""), Patch("", new, "", above=above, below=below)]
        team = mine([Example(each.before, each.after, 1, "", above, below) for each in past], language)
        starter = starter_set(PYTHON)
        proposed += len(adapt(Line(text, language), scope, language, starter, team, past[:1], 30))
        proposed += len(insertions(Gap(above, below, language), scope, starter, team, past[1:], 30))
    assert proposed > 1000


def test_a_past_patch_is_replayed_with_this_lines_names():
    past = Patch("    total = price(item) - fee", "    total = clamp(price(item), item.cap) - fee", "a.py")
    assert texts("due  = cost(order) - tax", nearest=[past]) == ["due  = clamp(cost(order), order.cap) - tax"]
    assert texts("import os", nearest=[past]) == []


def test_a_teams_habit_outranks_the_starter_set_as_evidence_grows(sargam_home, clone):
    corpus, ranks = Corpus.open(f"sqlite:///{sargam_home}/db", sargam_home), []
    for count in (0, 2, 40):
        pairs = [(f"if left{n} == right{n}:", f"if left{n}.casefold() == right{n}:") for n in range(count)]
        corpus.history("private", installation=1).learn(
            edited(clone, *pairs) if pairs else build(clone, [("Start", {})])
        )
        # A public repository sees none of the private one's patches, only its counts.
        found = corpus.history("public", installation=1, private=False).adapt("if a == b:", SCOPE)
        ranks.append(defaultdict(lambda: 999, {each.text: n for n, each in enumerate(found)})["if a.casefold() == b:"])
        assert not any(each.patch for each in found)
    assert ranks[0] > ranks[1] >= ranks[2] == 0
    assert corpus.history("stranger", installation=2).adapt("if a == b:", SCOPE)[0].text != "if a.casefold() == b:"


def inserted(above, below, starter=NOTHING, team=NOTHING, nearest=(), language=PYTHON):
    return [found.text for found in insertions(Gap(above, below, language), SCOPE, starter, team, nearest, 60)]


@pytest.mark.parametrize(
    ("path", "past", "gap"),
    [
        (
            "a.py",
            ("    zq.a = load()", "    if zq.a is None:\n        return zq2", "    use(zq2)"),
            ("\trow = fetch(1)\n\t# why", "\tif row is None:\n\t\treturn total", "\n\tshow(total)"),
        ),
        ("a.py", ("if zq:", "    zq.close()", "    return"), ("  while it.x:", "    it.close()", "    break")),
        ("a.py", ("import zq", "import zq2", ""), ("import os", "import limit", "")),
        (
            "A.java",
            ("    int zq = f();", "    if (!ok(zq)) {\n        return null;\n    }", "    go();"),
            ("  int n = g(x);", "  if (!limit(n)) {\n    return null;\n  }", "  run();"),
        ),
    ],
    ids=["guard", "call", "import", "java"],
)
def test_an_insertion_is_counted_without_its_names_and_fitted_to_another_gap(path, past, gap):
    language, scope = language_of(path), Scope(SCOPE.names, {"close": 1})
    team = mine([Example("", past[1], 1, "", past[0], past[2])], language)
    found = insertions(Gap(gap[0], gap[2], language), scope, NOTHING, team, [], 60)
    assert gap[1] in [each.text for each in found]
    assert "zq" not in repr(found)


def test_a_past_insertion_is_replayed_with_this_gaps_names(sargam_home, clone):
    history = Corpus.open(f"sqlite:///{sargam_home}/db", sargam_home).history("a")
    guard = "    if not user:\n        raise Missing('no such row')"
    history.learn(grown(clone, ("def f():\n    user = db.find(key)", guard, "    return user.name")))
    found = history.insertions("        item = db.find(code)", "        return item.price", SCOPE)
    [replayed] = [each for each in found if each.patch]
    assert replayed.text == "        if not item:\n            raise Missing('no such row')"


def test_the_starter_set_knows_common_insertions():
    found = inserted("    row = table.get(key)", "    row.save()", starter_set(PYTHON))
    assert "    if row is None:\n        return" in found


@pytest.mark.parametrize("text", ["", "# only", "x = (", ")]", '"""', "$0 ? é = ¿", "a + " * 2000 + "b", "a.b. = 1"])
def test_any_gap_gives_distinct_results_and_never_its_neighbour(text):
    past = [Patch("", text or "f()", "", above="g()", below="h()")]
    found = inserted(text, text, starter_set(PYTHON), nearest=past)
    assert len(set(found) - {text}) == len(found) <= 60


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.js", "for (let i = 0; !a?.b; i++) {"),
        ("a.rs", "let x = Vec::new(&a[1..n], vec![0]);"),
        ("a.go", "x := f(nil)"),
    ],
)
def test_other_languages_are_spaced_in_their_own_way(path, text):
    language = language_of(path)
    assert render(Line("", language), Line(text, language).texts) == text


def test_the_starter_set_is_mined_from_clones(clone, tmp_path, monkeypatch):
    edited(clone, ("if a < b:", "if a <= b:"), ("while c < d.e:", "while c <= d.e:"))
    monkeypatch.setattr("sys.argv", ["starter", str(clone), "--out", str(tmp_path)])
    main()
    assert texts("assert x < 3", Counts.unpack((tmp_path / "python.xz").read_bytes())) == ["assert x <= 3"]
