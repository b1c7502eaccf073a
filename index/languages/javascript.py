"""JavaScript."""

from index.languages import braces
from index.languages.javascript_imports import import_statements
from index.languages.language import Language, Phrases, words

JAVASCRIPT = Language(
    name="javascript",
    suffixes=(".js", ".mjs", ".cjs", ".jsx"),
    definition="^[ \t]*((export |default |async )*(function|class)[ *].*|[^(]*[=:] *(async )?(function|[(].*=>).*)",
    keywords=words("""async await break case catch class const continue default delete do else export extends false
        finally for function if import in instanceof let new null of return static switch throw true try typeof var
        void while yield"""),
    builtins=words("""this super undefined NaN Infinity Object Array String Number Boolean Math JSON Date RegExp Map Set
        Promise Error TypeError parseInt parseFloat isNaN require module exports console arguments"""),
    methods=words("""length size push pop shift unshift slice splice concat join split indexOf lastIndexOf includes map
        filter reduce forEach some every find sort reverse keys values entries has get set add trim toLowerCase
        toUpperCase startsWith endsWith replace substring charAt toString test match min max abs floor ceil round
        isArray prototype call apply bind then exports"""),
    literals=braces.LITERALS,
    comment="//",
    tokens=braces.tokens(r"`(?:\\.|[^`\\])*`|'(?:\\.|[^'\\\n])*'", r"[=!]==|>>>=?|=>|\+\+|--|\*\*=?|\?\?=?|\?\.(?!\d)"),
    synonyms=braces.SYNONYMS,
    grammars=("tree_sitter_javascript.language",),
    kinds=braces.KINDS
    | braces.kinds(
        function_definition="function_expression arrow_function method_definition generator_function_declaration",
        block="statement_block",
        expression_statement="lexical_declaration variable_declaration",
        for_statement="for_in_statement",
        case_clause="switch_case switch_default",
        assignment="field_definition",
        augmented_assignment="augmented_assignment_expression",
        call="new_expression",
        attribute="member_expression",
        subscript="subscript_expression",
        list="array",
        dictionary="object",
        list_splat="spread_element",
        identifier="shorthand_property_identifier shorthand_property_identifier_pattern",
        string="template_string",
        integer="number",
        none="null undefined",
        spliced="export_statement",
        dropped="optional_chain",
        **{"await": "await_expression"},
    ),
    tests=r"(^|/)(spec|__mocks__|e2e|cypress)/|(^|[/._-])(test|spec|config)\.\w+$|(^|/)(test-[^/]*|\.\w+rc\.\w+)$",
    debugging=r"\s*(console\.(log|debug)\(|debugger\b)",
    assertion=r"(console\.)?assert\w*[(.]",
    import_statements=import_statements,
    statements=r"""(statement_block (_) @statement) (switch_case body: (_) @statement)
        (switch_default body: (_) @statement) (program (_) @statement (#match? @statement "^[^{]*=>\\s*[^{\\s]"))""",
    marker='globalThis["@{0}"] || (globalThis["@{0}"] = 1, process.stderr.write("@@{0}@@\\n"));',
    phrases=Phrases(
        alike=braces.ALIKE.replace(">=,==,!=", ">=,===,!==")
        + """   ==,!=,===   !=,!==   ||,??   *,**   if,while   const,let   in,of   null,undefined
        some,every   find,filter,findIndex   map,forEach,filter   push,unshift   pop,shift   slice,splice
        keys,values,entries   startsWith,endsWith,includes   indexOf,lastIndexOf   toLowerCase,toUpperCase
        trim,trimStart,trimEnd   replace,replaceAll   padStart,padEnd   parseInt,parseFloat   length,size""",
        wrappers={"Math.abs({0})": 1, "Math.floor({0})": 0.7, "Number({0})": 0.6, "String({0})": 0.5, "-{0}": 0.5}
        | {"await {0}": 0.8, "[{0}]": 0.3, "...{0}": 0.3, "[...{0}]": 0.3, "[...new Set({0})]": 0.2},
        suffixes={".trim()": 1, ".toLowerCase()": 1, ".length": 1, "()": 0.8, "[0]": 0.6, ".toUpperCase()": 0.4}
        | {".slice(1)": 0.4, ".slice(0, -1)": 0.3, ".reverse()": 0.4, ".sort()": 0.3, ".sort((a, b) => a - b)": 0.4},
        checks=(("{0} == null", "{0} != null"), ("!{0}", "{0}"), ("{0}.length === 0", "{0}.length > 0")),
        empties=("null", "0", "1", '""', "[]", "{}", "true", "false"),
        fallbacks=("{0} || 0", '{0} || ""', "{0} || []", "{0} || {{}}"),
        template=(r"""(["'])([^"'`]*\$\{\w[^"'`]*)\1""", r"`\2`"),
        collections=((r"\[\]", "{0}.push({1})"), (r"new Set\(\)", "{0}.add({1})")),
    ),
)
