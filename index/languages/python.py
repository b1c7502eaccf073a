"""Python. Its grammar's node kinds and its words are the neutral ones, into which other languages are translated."""

import ast
import builtins
import io
import keyword
import sys
import tokenize
import warnings
from contextlib import suppress
from typing import Any

lazy from pyflakes import checker, messages

from index.languages.language import Language, Phrases
from index.languages.python_grammar import respellings

_TYPES = (str, bytes, list, dict, set, int, float)
_CONVENTIONS = ("self", "cls", "args", "kwargs", "key", "reverse", "default", "encoding")
_SPECIAL = ("__name__", "__class__", "__dict__", "__init__")
_ADDED_BY_SITE = {"copyright", "credits", "exit", "help", "license", "quit"}
_CALLS = {"list": 1, "str": 1, "len": 0.7, "int": 0.7, "tuple": 0.5, "sorted": 0.5, "abs": 0.4, "set": 0.4}
_CALLS |= {"bool": 0.3, "float": 0.3, "reversed": 0.3, "repr": 0.3, "dict": 0.2, "iter": 0.2, "enumerate": 0.2}


def _tree(content: bytes) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
        return ast.parse(content)
    return None


def _undefined_names(content: bytes) -> set[str]:
    """Empty for a file that does not parse. After `from x import *`, it holds the names that only that could define."""
    found: list[Any] = []
    with suppress(RecursionError):
        found = checker.Checker(tree, withDoctest=False).messages if (tree := _tree(content)) else []
    kinds = (messages.UndefinedName, messages.UndefinedLocal, messages.ImportStarUsage)
    return {message.message_args[0] for message in found if isinstance(message, kinds)}


def _interpolated() -> str:
    """Matches an f-string or a t-string, whose fields may hold the same quotes as it, and line breaks."""
    field = "(?!)"
    for _ in range(4):
        field = rf"""\{{(?:[^{{}}"']{{1,200}}+|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|{field}){{0,100}}+\}}"""
    texts = (rf"{quote}(?!{quote * 2})(?:\\[^{{]|\{{\{{|{field}|[^{quote}{{\n])*+{quote}" for quote in "\"'")
    return f"(?:[fFtT][rR]?|[rR][fFtT])(?:{'|'.join(texts)})"


PYTHON = Language(
    name="python",
    suffixes=(".py", ".pyi"),
    definition="^[ \t]*(async +)?(def|class) .*",
    keywords=frozenset(keyword.kwlist),
    builtins=frozenset({name for name in dir(builtins) if name[0] != "_"} - _ADDED_BY_SITE | {*_CONVENTIONS}),
    methods=frozenset({name for kind in _TYPES for name in dir(kind) if name[0] != "_"} | {*_SPECIAL}),
    literals=frozenset({"0", "1", "2", "0.0", "1.0", '""', 'b""'}),
    comment="#",
    tokens=r"""(?P<comment>\#[^\n]*)
      | (?P<string>"""
    + _interpolated()
    + r"""|[rRbBuUfFtT]{0,2}(?:\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''
                                   |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'))
      | (?P<number>0[xXoObB][0-9a-fA-F_]+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?[jJ]?)
      | (?P<name>\w+)
      | (?P<operator>\*\*=?|//=?|<<=?|>>=?|->|\.\.\.|[-+*/%&|^@<>=!:]=|\S)""",
    synonyms={},
    grammars=("tree_sitter_python.language",),
    respellings=respellings,
    kinds={},
    tests=r"(?i)(^|/)(test_[^/]*|[^/]*_tests?|tests?|conftest|noxfile|setup)\.py$",
    debugging=r"\s*(p?print\(|breakpoint\(|(import \w*pdb; )?\w*pdb\.set_trace\()",
    indented=True,
    keyword_arguments=True,
    spread="*",
    discard="",
    encoding=lambda content: tokenize.detect_encoding(io.BytesIO(content).readline)[0],
    without_code=r"\s*((else|try|finally)\s*:|[)\]},:\s]*)\s*(#.*)?$",
    malformed=r"[x)]x|[(,=.bk][,=]|[=.][):]|[(,=]\.|^b.*[^:(,]$",
    imported=r"(?:\bimport\b|[,(])\s*(?:[\w.]+\s+as\s+)?(\w+)",
    standard_modules=sys.stdlib_module_names,
    dotted_imports=True,
    traced=True,
    parses=lambda content: _tree(content) is not None,
    undefined_names=_undefined_names,
    phrases=Phrases(
        alike="""
    <,<=,>,>=,==,!=   ==,is   !=,is not   is,is not   in,not in   ==,in   and,or
    +,-,*,/,//,%   *,**   &,|,^   <<,>>   =,+=,-=   +=,*=,/=,//=   &=,|=,^=   >>=,<<=
    if,elif   if,while   break,continue   return,yield   raise,return   True,False,None
    min,max   any,all   sum,len,max   sorted,reversed,list   list,tuple,set,dict   int,float,str,bool
    str,repr,bytes   floor,ceil,round   isinstance,issubclass   getattr,hasattr   copy,deepcopy
    strip,lstrip,rstrip   split,rsplit,splitlines   partition,rpartition   find,rfind,index   startswith,endswith
    lower,upper,title,casefold   ljust,rjust,center   isdigit,isalpha,isalnum,isspace   encode,decode
    append,extend,insert,add,update   keys,values,items   get,pop,setdefault   remove,discard,pop
    pop,popleft   append,appendleft   match,search,fullmatch   ValueError,TypeError,KeyError,IndexError,AttributeError
        """,
        wrappers={f"{name}({{0}})": weight for name, weight in _CALLS.items()}
        | dict.fromkeys(("[{0}]", "-{0}", "*{0}", "await {0}"), 0.4),
        suffixes={".strip()": 1, ".lower()": 1, "()": 1, ".copy()": 0.6, "[0]": 0.8, ".upper()": 0.4, ".items()": 0.5}
        | {".values()": 0.4, ".rstrip()": 0.4, ".lstrip()": 0.3, "[1:]": 0.6, "[:-1]": 0.5, "[-1]": 0.4, "[::-1]": 0.2},
        checks=(("{0} is None", "{0} is not None"), ("not {0}", "{0}")),
        empties=("None", "0", "1", '""', "[]", "{}", "()", "True", "False"),
        fallbacks=("{0} or 0", "{0} or 1", '{0} or ""', "{0} or []", "{0} or {{}}"),
        collections=((r"\[\]", "{0}.append({1})"), (r"set\(\)", "{0}.add({1})")),
        singletons={r"\[\]": "[{1}]", r"\(\)": "({1},)"},
        rewrites=(
            (r"^([\w.]+)\[([^\[\]]+)\] = (.+)", r"\1.setdefault(\2, \3)", 0.5),
            (r"(?<=[\w)\]])\[([^\[\]:]+)\](?! [-+*]?= )", r".get(\1)", 1),
            (r"^yield (?!from )", "yield from ", 1),
            (r"^yield from ", "yield ", 1),
        ),
        template=(r"""^["'].*\{[A-Za-z_][^{}]*\}.*""", r"f\g<0>"),
        receiver="self",
        negation="not ",
        both="and",
        either="or",
        opening="if {0}:",
        closing=(),
        end="",
    ),
)
