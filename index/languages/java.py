"""Java."""

import re
from collections.abc import Iterator, Mapping

from index.languages import braces
from index.languages.language import Language, Phrases, words


def _import_statements(name: str, _: str, texts: Mapping[str, str]) -> Iterator[str]:
    for path, text in texts.items():
        if path.endswith(f"/{name}.java") and (package := re.search(r"(?m)^package (.*);", text)):
            yield f"import {package[1]}.{name};"


JAVA = Language(
    name="java",
    suffixes=(".java",),
    definition="^[ \t]*((public|protected|private|static) [^=;]*[({].*|(class|interface|enum|void) .*)",
    keywords=words("""abstract assert break case catch class continue default do else enum extends false final finally
        for if implements import instanceof interface new null package private protected public return static switch
        synchronized throw throws true try volatile while"""),
    builtins=words("""this super void var boolean byte char short int long float double Object String StringBuilder Math
        Boolean Character Integer Long Double Arrays Collections Objects Optional List ArrayList Map HashMap Set HashSet
        System Exception RuntimeException IllegalArgumentException IllegalStateException"""),
    methods=words("""length size isEmpty equals equalsIgnoreCase compareTo hashCode toString valueOf get getOrDefault
        put set add addAll remove clear contains containsKey indexOf lastIndexOf charAt substring subList startsWith
        endsWith trim toLowerCase toUpperCase split replace append min max abs floor ceil round pow sort asList stream
        keySet values entrySet getKey getValue MAX_VALUE MIN_VALUE"""),
    literals=braces.LITERALS,
    comment="//",
    tokens=braces.tokens(rf'""".*?"""|{braces.CHARACTER}', r">>>=?|->|::|\+\+|--"),
    characters=True,
    synonyms=braces.SYNONYMS,
    grammars=("tree_sitter_java.language",),
    kinds=braces.KINDS
    | braces.kinds(
        function_definition="constructor_declaration compact_constructor_declaration",
        class_definition="record_declaration",
        block="constructor_body interface_body enum_body_declarations switch_block_statement_group",
        parameters="inferred_parameters catch_formal_parameter",
        import_statement="package_declaration",
        expression_statement="local_variable_declaration field_declaration constant_declaration",
        for_statement="enhanced_for_statement",
        try_statement="try_with_resources_statement",
        match_statement="switch_expression",
        case_clause="switch_label",
        call="method_invocation object_creation_expression",
        attribute="field_access",
        subscript="array_access",
        list="array_initializer",
        cast="cast_expression",
        string="character_literal",
        integer="decimal_integer_literal hex_integer_literal",
        float="decimal_floating_point_literal",
        none="null_literal",
        spliced="formal_parameter spread_parameter",
        dropped="modifiers type_arguments type_parameters throws catch_type dimensions",
    ),
    tests=r"(^|/)src/(it|\w*Test|testFixtures)/|(^|/)Test[A-Z]\w*\.java$|(Tests?|TestCase|[a-z]IT|_TEST)\.java$",
    debugging=r"\s*(System\.(out|err)\.print|\w+\.printStackTrace\()",
    assertion=r"assert\b|(assert\w*|Objects\.requireNonNull|Preconditions\.\w+)\(",
    import_statements=_import_statements,
    statements="""(block (_) @statement) (constructor_body (statement) @statement)
        (switch_block_statement_group (statement) @statement)""",
    marker='if (System.getProperties().putIfAbsent("@{0}", "") == null) System.err.println("@@{0}@@");',
    phrases=Phrases(
        alike=braces.ALIKE
        + """   if,while   >>,>>>   int,long,double   MIN_VALUE,MAX_VALUE   startsWith,endsWith   indexOf,lastIndexOf
        toLowerCase,toUpperCase   isLowerCase,isUpperCase,isLetter,isDigit   add,addAll,remove   keySet,values
        getKey,getValue   anyMatch,allMatch,noneMatch   equals,equalsIgnoreCase,contains,startsWith   peek,poll,pop
        addFirst,addLast   getFirst,getLast   removeFirst,removeLast   replace,replaceAll,replaceFirst""",
        wrappers={"Math.abs({0})": 1, "-{0}": 0.6, "(double) {0}": 0.5, "(int) {0}": 0.4, "(long) {0}": 0.3}
        | {"String.valueOf({0})": 0.3, "new ArrayList<>({0})": 0.2},
        suffixes={".trim()": 1, ".toLowerCase()": 1, ".toUpperCase()": 0.4, ".size()": 0.5, ".length()": 0.5}
        | {".length": 0.4, ".toString()": 0.4, ".get(0)": 0.4, "[0]": 0.3, ".substring(1)": 0.4},
        checks=(
            ("{0} == null", "{0} != null"),
            ("{0}.isEmpty()", "!{0}.isEmpty()"),
            ("{0} == 0", "{0} > 0"),
            ("{0}.length == 0", "{0}.length > 0"),
        ),
        empties=("null", "0", "1", '""', "true", "false"),
        comparisons={"==": "{0}.equals({1})", "!=": "!{0}.equals({1})"},
        bare_members=True,
        imports={
            "import java.util.{0};": """List ArrayList LinkedList Map HashMap TreeMap LinkedHashMap Set HashSet TreeSet
                Queue Deque ArrayDeque PriorityQueue Arrays Collection Collections Comparator Iterator Objects Optional
                Locale Random UUID Stack Date Calendar Properties BitSet EnumMap EnumSet LinkedHashSet StringJoiner
                Base64 NoSuchElementException""",
            "import java.util.stream.{0};": "Collectors Stream IntStream",
            "import java.util.function.{0};": "Function Predicate Supplier Consumer BiFunction BiConsumer",
            "import java.io.{0};": """File IOException FileNotFoundException UncheckedIOException InputStream
                OutputStream FileInputStream FileOutputStream ByteArrayInputStream ByteArrayOutputStream Reader Writer
                InputStreamReader BufferedReader StringReader StringWriter PrintWriter PrintStream Closeable
                Serializable""",
            "import java.nio.file.{0};": "Files Path Paths",
            "import java.nio.charset.{0};": "Charset StandardCharsets",
            "import java.net.{0};": "URI URL URISyntaxException MalformedURLException",
            "import java.time.{0};": "Duration Instant LocalDate LocalDateTime ZonedDateTime ZoneId",
            "import java.util.regex.{0};": "Pattern Matcher",
            "import java.util.concurrent.{0};": """TimeUnit Future CompletableFuture Callable Executors ExecutorService
                ExecutionException ConcurrentHashMap CountDownLatch""",
            "import java.util.concurrent.atomic.{0};": "AtomicBoolean AtomicInteger AtomicLong AtomicReference",
            "import java.math.{0};": "BigDecimal BigInteger RoundingMode",
        },
        collections=(
            (r"new \w*(?:List|Set|Deque|Queue)\b.*\(\d*\)", "{0}.add({1})"),
            (r"new \w*(?:Deque|Stack)\b.*\(\d*\)", "{0}.push({1})"),
        ),
        singletons={
            r"(new \w*(?:List|Set|Deque)\b[^()]*)\(\)": "{0}(Arrays.asList({1}))",
            r"List\.of\(\)": "List.of({1})",
        },
        default_access=r"package (pr|sc|vis|lev|loc|acc)|default (acc|vis)|be package",
    ),
)
