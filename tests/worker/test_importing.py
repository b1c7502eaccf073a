import pytest

from index.parsing.importing import with_imports
from index.parsing.source import Source

GO = 'package p\n\nimport (\n\t"fmt"\n\t"strings"\n)\n\nfunc F(s string) {\n\tfmt.Print(strings.ToLower(s))\n}\n'
JAVA = "package p;\n\nimport java.util.List;\n\nclass A {\n    List f(int n) { return null; }\n}\n"


def edited(path, code, old, new, **options):
    return with_imports(Source(path, code.encode()), code.replace(old, new).encode(), **options).decode()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_go_gains_the_package_that_an_edit_uses_and_loses_the_one_that_it_drops(ending):
    code = GO.replace("\n", ending)
    wanted = code.replace('"strings"', '"strconv"').replace("strings.ToLower", "strconv.Quote")
    assert edited("a.go", code, "strings.ToLower", "strconv.Quote") == wanted


def test_no_line_moves_for_the_compiler():
    lines = edited("a.go", GO, "strings.ToLower", "strconv.Quote", keep_lines=True).split("\n")
    assert (lines[0], lines[4], len(lines)) == ('package p; import "strconv"', "", len(GO.split("\n")))


def test_java_gains_a_class_unless_a_wildcard_has_it():
    assert "import java.util.Arrays;\nimport java.util.List;" in edited("A.java", JAVA, "null", "Arrays.asList(n)")
    wild = JAVA.replace("util.List", "util.*")
    assert edited("A.java", wild, "null", "Arrays.asList(n)") == wild.replace("null", "Arrays.asList(n)")


def test_a_name_of_the_files_own_is_not_imported():
    code = GO.replace("s string", "s string, time Clock")
    assert edited("a.go", code, "ToLower(s)", "ToLower(time.Name)") == code.replace("ToLower(s)", "ToLower(time.Name)")
