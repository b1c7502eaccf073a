"""Go."""

from index.languages import braces
from index.languages.language import Language, Phrases, words

GO = Language(
    name="go",
    suffixes=(".go",),
    definition="^(func|type) .*",
    keywords=words("""break case chan const continue default defer else fallthrough false for func go goto if import
        interface map nil package range return select struct switch true type var"""),
    builtins=words("""_ append cap close copy delete len make max min new panic recover iota any bool byte error float32
        float64 int int32 int64 rune string uint uint8 uint32 uint64 err ok fmt strings strconv math errors sort"""),
    methods=words("""Error String Len Sprintf Errorf New Contains HasPrefix HasSuffix Index Join Split Fields Replace
        TrimSpace TrimPrefix TrimSuffix ToLower ToUpper Itoa Atoi Abs Floor Ceil Min Max Lock Unlock Close"""),
    literals=braces.LITERALS,
    comment="//",
    tokens=braces.tokens(rf"`[^`]*`|{braces.CHARACTER}", r":=|<-|&\^|\+\+|--"),
    characters=True,
    synonyms=braces.SYNONYMS | {"nil": "None", "panic": "raise", "recover": "except"},
    grammars=("tree_sitter_go.language",),
    kinds=braces.KINDS
    | braces.kinds(
        class_definition="type_spec",
        parameters="parameter_list",
        import_statement="package_clause",
        case_clause="expression_case type_case default_case communication_case",
        assignment="short_var_declaration assignment_statement var_spec const_spec",
        augmented_assignment="inc_statement dec_statement",
        for_in_clause="range_clause",
        attribute="selector_expression",
        subscript="slice_expression",
        list="literal_value",
        pair="keyed_element",
        string="interpreted_string_literal rune_literal",
        integer="int_literal",
        none="nil",
        spliced="""statement_list parameter_declaration variadic_parameter_declaration literal_element
            var_declaration var_spec_list const_declaration type_declaration""",
    ),
    tests=r"_test\.go$",
    debugging=r"\s*(fmt\.Print|println\()",
    folder_is_module=True,
    declares_nearby=True,
    assertion=r"assert\w*[(.]",
    statements="(statement_list (_) @statement)",
    marker='if !sargam{1}[{2}] {{ sargam{1}[{2}] = true; println("@@{0}@@") }};',
    marker_state="var sargam{1} [1 << 16]bool",
    phrases=Phrases(
        alike=braces.ALIKE
        + """   =,:=   if,for   len,cap   int,int64,float64   Min,Max   Floor,Ceil,Round   HasPrefix,HasSuffix,Contains
        Index,LastIndex   ToLower,ToUpper   IsLower,IsUpper,IsLetter,IsDigit   TrimPrefix,TrimSuffix
        Trim,TrimLeft,TrimRight   Lock,Unlock   Before,After   nil,err""",
        wrappers={"math.Abs({0})": 0.8, "len({0})": 0.7, "float64({0})": 0.6, "int({0})": 0.5, "string({0})": 0.4}
        | {"strings.ToLower({0})": 0.8, "strings.TrimSpace({0})": 0.8, "-{0}": 0.6, "*{0}": 0.3, "&{0}": 0.3},
        suffixes={"[0]": 0.6, "[1:]": 0.6, "()": 0.6, "...": 0.3, ".String()": 0.3},
        checks=(("{0} == nil", "{0} != nil"), ("len({0}) == 0", "len({0}) > 0"), ("{0} == 0", "{0} > 0")),
        empties=("nil", "0", "1", '""', "true", "false"),
        collections=((r"(?:make\()?\[\]", "{0} = append({0}, {1})"),),
        singletons={r"(\[\]\w+)\{\}": "{0}{{{1}}}"},
        imports={
            'import "{0}"': "bufio bytes context errors fmt io math os regexp slices sort strconv strings sync time"
        },
        opening="if {0} {{",
        end="",
    ),
)
