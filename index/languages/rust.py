"""Rust."""

from index.languages import braces
from index.languages.language import Language, Phrases, words

RUST = Language(
    name="rust",
    suffixes=(".rs",),
    definition="^[ \t]*(pub[^ ]* +)?((async|const|unsafe) +)*(fn|impl|trait|struct|enum)[ <].*",
    keywords=words("""as async await break const continue dyn else enum false fn for if impl in let loop match mod move
        mut pub ref return static struct trait true type unsafe use where while"""),
    builtins=words("""_ self Self super crate std Some None Ok Err Option Result Vec String Box HashMap HashSet new from
        bool char str u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64 vec format panic drop MAX MIN"""),
    methods=words("""len is_empty iter iter_mut into_iter chars map filter collect enumerate rev skip take any all sum
        count clone to_string to_owned into as_ref as_str unwrap unwrap_or expect is_some is_none push pop insert get
        contains starts_with ends_with trim to_lowercase to_uppercase sort min max abs floor ceil pow"""),
    literals=braces.LITERALS,
    comment="//",
    tokens=braces.tokens(rf'b?r\#".*?"\#|b?{braces.CHARACTER}|b?r"[^"]*"', r"\.\.=?|->|=>|::"),
    characters=True,
    synonyms=braces.SYNONYMS | {"panic": "raise", "catch_unwind": "except"},
    grammars=("tree_sitter_rust.language",),
    kinds=braces.KINDS
    | braces.kinds(
        function_definition="function_item",
        class_definition="impl_item trait_item struct_item enum_item mod_item",
        block="declaration_list",
        parameters="closure_parameters",
        import_statement="use_declaration",
        decorator="attribute_item inner_attribute_item",
        if_statement="if_expression",
        for_statement="for_expression",
        while_statement="while_expression loop_expression",
        match_statement="match_expression",
        case_clause="match_arm",
        return_statement="return_expression",
        break_statement="break_expression",
        continue_statement="continue_expression",
        assignment="let_declaration let_condition const_item static_item",
        augmented_assignment="compound_assignment_expr",
        attribute="field_expression",
        slice="range_expression",
        list="array_expression",
        tuple="tuple_expression",
        cast="type_cast_expression",
        identifier="self",
        string="char_literal",
        integer="integer_literal",
        true="boolean_literal",
        spliced="parameter self_parameter",
        dropped="mutable_specifier visibility_modifier function_modifiers type_arguments type_parameters",
    ),
    tests=r"(^|/)(benches/|build\.rs$|(\w+_)?tests?\.rs$)",
    debugging=r"\s*(e?println|dbg)!",
    inline_tests=True,
    declares_nearby=True,
    assertion=r"(debug_)?assert\w*[!(]",
    statements="(block (_) @statement)",
    marker="{{ static SEEN: ::std::sync::Once = ::std::sync::Once::new(); "
    'SEEN.call_once(|| ::std::eprintln!("@@{0}@@")); }};',
    phrases=Phrases(
        alike=braces.ALIKE
        + """   ..,..=   if,while   i32,i64,u32,usize,f64   MIN,MAX   any,all   is_some,is_none   is_ok,is_err
        starts_with,ends_with,contains   find,rfind   to_lowercase,to_uppercase   to_ascii_lowercase,to_ascii_uppercase
        is_lowercase,is_uppercase,is_alphabetic   trim,trim_start,trim_end   first,last   skip,take   sum,product,count
        iter,into_iter,iter_mut   keys,values   push_back,push_front   pop_back,pop_front""",
        wrappers={
            "&{0}": 0.6,
            "*{0}": 0.6,
            "-{0}": 0.6,
            "{0}.abs()": 1,
            "Some({0})": 0.4,
            "Ok({0})": 0.3,
            "&mut {0}": 0.2,
        },
        suffixes={".trim()": 0.8, ".to_lowercase()": 0.8, ".clone()": 0.6, ".len()": 0.6, ".rev()": 0.6}
        | {".to_string()": 0.5, ".to_uppercase()": 0.3, ".skip(1)": 0.3, "[0]": 0.3, "?": 0.3},
        checks=(("{0}.is_empty()", "!{0}.is_empty()"), ("{0} == 0", "{0} > 0")),
        empties=("None", "0", "1", '""', "vec![]", "true", "false"),
        collections=((r"Vec::new|vec!\[\]", "{0}.push({1})"), (r"\w+Set::new", "{0}.insert({1})")),
        singletons={r"vec!\[\]|Vec::new\(\)": "vec![{1}]"},
        receiver="self",
        opening="if {0} {{",
    ),
)
