"""What the languages with C's braces and operators have in common."""

from index.languages.language import words


def tokens(strings: str, operators: str) -> str:
    """The lexer's pattern, given the language's own kinds of string and its own operators."""
    return rf"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
      | (?P<string>{strings}|"(?:\\.|[^"\\\n])*")
      | (?P<number>(?:\d\w*(?:\.\d\w*)?|(?<![\w.)\]])\.\d\w*)(?:(?<=\d[eE])[+-]\d+)?)
      | (?P<name>\w+)
      | (?P<operator>{operators}|&&|\|\||<<=?|>>=?|\.\.\.|[-+*/%&|^<>=!]=|\S)"""


CHARACTER = r"'(?:\\[^'\n]+|\\'|[^'\\\n])'"
LITERALS = words('0 1 2 0.0 1.0 ""')
SYNONYMS = {"&&": "and", "||": "or", "!": "not", "true": "True", "false": "False", "null": "None", "this": "self"}
SYNONYMS |= {"throw": "raise", "catch": "except"}
ALIKE = """
    <,<=,>,>=,==,!=   &&,||   +,-,*,/,%   &,|,^   <<,>>   =,+=,-=   +=,*=,/=,%=   &=,|=,^=   >>=,<<=   ++,--
    break,continue   true,false   min,max   floor,ceil,round
"""


def kinds(**neutral: str) -> dict[str, str]:
    """Takes each neutral kind with the grammar's names for it.

    The neutral kinds are those of Python's grammar, and a node that is not listed keeps its name. There are three
    more: `spliced` nodes give way to their children, `dropped` ones vanish, and an `operation` is an arithmetic,
    boolean, comparison or `not` operator according to its sign.
    """
    return {name: kind for kind, names in neutral.items() for name in names.split()}


KINDS = kinds(
    module="program source_file",
    function_definition="function_declaration method_declaration",
    class_definition="class_declaration interface_declaration enum_declaration",
    block="class_body",
    parameters="formal_parameters",
    import_statement="import_declaration",
    raise_statement="throw_statement",
    except_clause="catch_clause",
    while_statement="do_statement",
    assignment="assignment_expression variable_declarator",
    augmented_assignment="update_expression",
    operation="binary_expression unary_expression",
    conditional_expression="ternary_expression",
    call="call_expression",
    argument_list="arguments",
    subscript="index_expression",
    identifier="this field_identifier",
    string="string_literal raw_string_literal",
    float="float_literal",
    comment="line_comment block_comment",
)
