from collections import Counter

import pytest

from index.diffs import MAX_FUNCTION
from index.errors import SargamError
from index.git import git
from index.history import read_history
from tests.repositories import AUTHOR, commit

OLD = "def total(items):\n    count = 0\n    return count - 1\n"
NEW = OLD.replace("- 1", "+ 1")
FIX = ("    return count - 1", "    return count + 1")


def read(clone):
    commits = list(read_history(clone))
    return [edit for each in commits for edit in each.edits], sum(
        (Counter(each.skipped) for each in commits), Counter()
    )


def change(clone, old, new, path="a.py"):
    commit(clone, {path: old})
    commit(clone, {path: new})
    return read(clone)


def pairs(edits):
    return [(edit.before, edit.after) for edit in edits]


def test_an_edit_has_its_place_function_and_context(clone):
    padding = "".join(f"    step{n}()\n" for n in range(9))
    [edit], _ = change(clone, *(text.replace("    count = 0\n", padding) + "done()\n" for text in (OLD, NEW)))
    assert (edit.before, edit.after, edit.line, edit.language) == (*FIX, 11, "python")
    assert (edit.function, edit.below) == ("def total(items):", "done()")
    assert edit.above == "    step6()\n    step7()\n    step8()"
    assert edit.function_source == f"def total(items):\n{padding}    return count - 1"


def test_each_edit_has_its_own_function_and_a_long_one_is_cut(clone):
    long = "".join(f"        step_number_{n}(with_an_argument, and_another)\n" for n in range(300))
    old = f"class A:\n    def f(self, a=1):\n        return 2\n\n    def g(self):\n{long}        return 3\n"
    [f, g], _ = change(clone, old, old.replace("=1", "=5").replace("return 3", "return 7"))
    assert f.function_source == "    def f(self, a=1):\n        return 2"
    assert (g.function, g.above.count("\n")) == ("def g(self):", 2)
    assert old.partition("\n\n")[2].startswith(g.function_source + "\n")
    assert MAX_FUNCTION - 100 < len(g.function_source) <= MAX_FUNCTION


@pytest.mark.parametrize(
    ("path", "function"),
    [
        ("A.java", "  public int f(int a) {\n    // why\n    if (a > 0) {\n      return a - 1;\n    }\n  }"),
        ("a.go", "func f(a int) int {\n\treturn a - 1\n}"),
        ("a.rs", "pub fn f(a: i32) -> i32\n{\n    a - 1\n}"),
        ("a.js", "function f(a) {\n  return a - 1; // why\n}"),
    ],
    ids=["java", "go", "rust", "javascript"],
)
def test_other_languages_have_their_own_functions_and_comments(clone, path, function):
    old = f"{function}\n\n{function.replace('f(', 'g(').replace('- 1', '* 2')} // old\n"
    [edit], skipped = change(clone, old, old.replace("- 1", "+ 1").replace("old", "new"), path)
    assert (edit.function_source, skipped) == (function, {"formatting or comment": 1})


def test_a_line_after_a_function_is_not_inside_it(clone):
    [edit], _ = change(clone, OLD + "if x:\n    y = 1\n", OLD + "if x:\n    y = 2\n")
    assert edit.function == ""


@pytest.mark.parametrize(
    "path", ["a b/c.py", "with space.py", "café.py", "tab\there.py", 'quo"te.py', "back\\slash.py", "new\nline.py"]
)
def test_awkward_paths_are_read_rightly(clone, path):
    [edit], _ = change(clone, OLD, NEW, path)
    assert edit.path == path


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode().removesuffix(b"\n"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.removesuffix("\n").encode(),
        lambda text: text.replace("0", "0  # café").encode("latin-1"),
        lambda text: text.replace("0", "0  # \f \r \u2028 x").encode(),
        lambda text: (text + "-- a\n++ b\n").encode(),
    ],
    ids=["crlf", "crlf cut", "bom", "no final newline", "latin-1", "other separators", "lines like headers"],
)
def test_files_as_people_save_them_give_the_same_edit(clone, save):
    [edit], _ = change(clone, save(OLD), save(NEW))
    assert (edit.before, edit.after, edit.function) == (*FIX, "def total(items):")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("x = 1\n", "", [("x = 1", "")]),
        ("", "x = 1\n", [("", "x = 1")]),
        ("x = 1", "x = 2\ny()\n", [("x = 1", "x = 2\ny()")]),
        (
            "left = f(1)\nright = f(2)\n",
            "left = g(1)\nright = g(2)\n",
            [("left = f(1)", "left = g(1)"), ("right = f(2)", "right = g(2)")],
        ),
        ("if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", [("    c()", "c()")]),
    ],
    ids=["emptied", "filled", "newline added", "neighbours", "moved out of a block"],
)
def test_shapes_of_edit(clone, old, new, expected):
    assert pairs(change(clone, old, new)[0]) == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "reason"),
    [
        ("a.py", "x = f(a,b)\n", "x = f(a, b)\n", "formatting or comment"),
        ("a.py", "x = f('a', b)\n", 'x = f(\n    "a",\n    b,\n)\n', "formatting or comment"),
        ("a.py", "x = 1  # one\n", "x = 1  # uno\n", "formatting or comment"),
        ("a.py", OLD, OLD.replace("\n", "\r\n"), "formatting or comment"),
        ("a.py", OLD, OLD.replace("    ", "\t"), "formatting or comment"),
        ("a.py", b"x = 'caf\xe9'\n", b"x = 'th\xe9'\n", "not UTF-8"),
        ("a.py", b"\0\1", b"\0\2", "binary or other language"),
        ("notes.txt", "a\n", "b\n", "binary or other language"),
        ("pkg/_vendor/a.py", OLD, NEW, "vendored"),
        ("api_pb2.py", OLD, NEW, "generated"),
        ("a.py", "# Generated by protoc\n" + OLD, "# Generated by protoc\n" + NEW, "generated"),
        ("a.py", "x = 1\n", f"x = '{'ab ' * 300}'\n", "long line"),
        ("a.py", "x = 1\n", "".join(f"x = {n} + y\n" for n in range(20)), "long edit"),
        ("a.py", "x = 1\n", "".join(f"value{n} = load({n})\n" for n in range(50_000)), "huge commit"),
        ("a.py", "x = 1\n", "password = 'hunter2!'\n", "credential"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_is_skipped_is_counted_and_stops_nothing(clone, path, old, new, reason):
    commit(clone, {path: old, "good.py": OLD})
    commit(clone, {"good.py": NEW})
    commit(clone, {path: new})
    edits, skipped = read(clone)
    assert pairs(edits) == [FIX]
    assert list(skipped) == [reason]


def test_gitattributes_mark_generated_files(clone):
    commit(
        clone,
        {".gitattributes": "api/*.py linguist-generated=true\nb.py -linguist-vendored\n", "api/a.py": OLD, "b.py": OLD},
    )
    commit(clone, {"api/a.py": NEW, "b.py": NEW})
    edits, skipped = read(clone)
    assert ([edit.path for edit in edits], skipped) == (["b.py"], {"generated": 1})


def test_renames_modes_links_and_submodules(clone):
    first = commit(
        clone,
        {
            "a b/moved.py": OLD * 3,
            "pure b/x.py": "pure = 1\n",
            "mode.py": "m = 1\n",
            "link.py": "k = 1\n",
            "gone b/y.py": "g\n",
        },
    )
    git(clone, "update-index", "--add", "--cacheinfo", f"160000,{first},sub.py")
    git(clone, *AUTHOR, "commit", "-qm", "Add a submodule")
    git(clone, "mv", "a b/moved.py", "here.py")
    git(clone, "mv", "pure b/x.py", "pure b/z.py")
    git(clone, "rm", "-q", "gone b/y.py")
    (clone / "here.py").write_text(OLD * 2 + NEW)
    (clone / "mode.py").chmod(0o755)
    (clone / "link.py").unlink()
    (clone / "link.py").symlink_to("here.py")
    git(clone, "add", "here.py", "mode.py", "link.py")
    git(clone, "update-index", "--cacheinfo", f"160000,{'1' * 40},sub.py")
    git(clone, *AUTHOR, "commit", "-qm", "Shuffle")
    edits, skipped = read(clone)
    assert [(edit.path, edit.after) for edit in edits] == [("here.py", FIX[1])]
    assert skipped == {"renamed or mode changed": 2, "submodule": 1, "symbolic link": 1, "binary or other language": 1}


def test_a_missing_object_costs_only_its_commits(clone):
    commit(clone, {"a.py": OLD, "b.py": "x = 1\n", "c.py": OLD})
    for files in ({"a.py": NEW}, {"b.py": "x = 2\n"}, {"c.py": NEW}):
        commit(clone, files)
    blob = git(clone, "rev-parse", "HEAD~3:b.py")
    (clone / ".git/objects" / blob[:2] / blob[2:]).unlink()
    edits, skipped = read(clone)
    assert ([edit.path for edit in edits], skipped) == (["c.py", "a.py"], {"missing object": 1})


def test_the_users_git_settings_change_nothing(clone):
    expected = change(clone, OLD, NEW)
    for setting in ("diff.noprefix=true", "color.ui=always", "diff.external=false", "log.showSignature=true"):
        git(clone, "config", *setting.split("="))
    assert read(clone) == expected


def test_credentials_are_dropped_from_context_and_messages(clone):
    secret = "API_KEY = 'abcd1234efgh'\n"
    # The function holds one far from the edit, with its value on a line of its own.
    rest = "    step()\n" * 5 + "    login({'password':\n        'abcd1234'})\n" + secret
    commit(clone, {"a.py": secret + OLD + rest})
    commit(clone, {"a.py": secret + NEW + rest}, f"Fix the count\n\n{secret}")
    [found] = read_history(clone)
    assert found.edits[0].function_source.endswith("step()")
    assert "abcd1234" not in repr(found)


def test_a_folder_without_history_is_refused(clone):
    clone.mkdir()
    with pytest.raises(SargamError, match="git repository"):
        read_history(clone)
    git(clone, "init", "-q")
    with pytest.raises(SargamError, match="no commit"):
        read_history(clone)
