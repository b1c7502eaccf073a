"""TypeScript: JavaScript with types."""

from dataclasses import replace

from index.languages import braces
from index.languages.javascript import JAVASCRIPT
from index.languages.language import words

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    suffixes=(".ts", ".mts", ".cts", ".tsx"),
    keywords=JAVASCRIPT.keywords | words("abstract as enum implements interface keyof private public readonly"),
    builtins=JAVASCRIPT.builtins | words("any unknown never string number boolean type Record Partial"),
    grammars=("tree_sitter_typescript.language_typescript", "tree_sitter_typescript.language_tsx"),
    kinds={
        **JAVASCRIPT.kinds,
        **braces.kinds(
            class_definition="abstract_class_declaration",
            assignment="public_field_definition",
            cast="as_expression",
            spliced="required_parameter optional_parameter",
            dropped="type_annotation type_arguments type_parameters accessibility_modifier",
        ),
    },
    # Written so that it type-checks, with or without Node's declarations.
    marker='void ((g: any) => g["@{0}"] || (g["@{0}"] = 1, g.process.stderr.write("@@{0}@@\\n")))(globalThis);',
)
