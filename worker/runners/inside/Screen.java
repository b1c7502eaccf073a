import java.io.*;
import java.lang.management.ManagementFactory;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.function.BiFunction;
import javax.tools.*;

/**
 * A JVM that stays alive to compile candidates and run JUnit tests on them, each time in a new class loader.
 *
 * <p>Arguments: the project's classes, its libraries, and a folder to work in. Each question is a line of fields
 * between tabs: "build SLOT FILE..." or "test SLOT VARIANT SECONDS CLASS#METHOD...". Each answer is a line of JSON.
 */
public class Screen {
    static final String LATE = "sargam.late";
    static final JavaCompiler COMPILER = ToolProvider.getSystemJavaCompiler();
    static final StandardJavaFileManager FILES = COMPILER.getStandardFileManager(null, null, StandardCharsets.UTF_8);
    static final List<BiFunction<Class<?>, String, Optional<Throwable>>> FRAMEWORKS = new ArrayList<>();
    static final StringBuffer MARKS = new StringBuffer();
    static boolean stuck;

    @SuppressWarnings("unchecked")
    public static void main(String[] given) throws Exception {
        PrintStream answers = System.out;
        BufferedReader questions = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.setIn(InputStream.nullInputStream());
        String classes = given[0], libraries = given[1], work = given[2];
        ClassLoader shared = loader(work + "/frameworks:" + libraries, ClassLoader.getPlatformClassLoader());
        Thread.currentThread().setContextClassLoader(shared);
        for (String name : Arrays.copyOfRange(given, 3, given.length)) {
            String type = Paths.get(name).getFileName().toString().replace(".java", "");
            if (Files.exists(Paths.get(work, "frameworks", type + ".class")) || compile(work + "/frameworks", libraries, name).isEmpty()) {
                FRAMEWORKS.add((BiFunction<Class<?>, String, Optional<Throwable>>) shared.loadClass(type).getConstructor().newInstance());
            }
        }
        for (String line; !stuck && (line = questions.readLine()) != null; ) {
            String[] fields = line.split("\t");
            String slot = work + "/" + fields[1];
            if (fields[0].equals("build")) {
                if (Files.exists(Paths.get(slot))) {
                    try (var paths = Files.walk(Paths.get(slot))) {
                        paths.filter(Files::isRegularFile).forEach(path -> path.toFile().delete());
                    }
                }
                answers.println(quoted(compile(slot, classes + ":" + libraries, Arrays.copyOfRange(fields, 2, fields.length))));
            } else {
                try (URLClassLoader project = loader(slot + ":" + classes, shared)) {
                    answers.println(test(project, fields));
                }
            }
            answers.flush();
        }
        Runtime.getRuntime().halt(0);
    }

    static URLClassLoader loader(String path, ClassLoader parent) throws IOException {
        List<URL> urls = new ArrayList<>();
        for (String entry : path.split(":")) {
            urls.add(URI.create("file:" + new File(entry).toURI().getRawPath().replaceAll("/$", "") + (entry.endsWith(".jar") ? "" : "/")).toURL());
        }
        URLClassLoader loader = new URLClassLoader(urls.toArray(new URL[0]), parent);
        loader.setDefaultAssertionStatus(true);
        return loader;
    }

    /** The errors, a line each. */
    static String compile(String into, String path, String... sources) throws IOException {
        Files.createDirectories(Paths.get(into));
        if (sources.length == 0) return "";
        StringBuilder errors = new StringBuilder();
        DiagnosticListener<JavaFileObject> listener = found -> {
            if (found.getKind() == Diagnostic.Kind.ERROR) {
                String file = found.getSource() == null ? "" : found.getSource().getName();
                errors.append(file + ":" + found.getLineNumber() + ": error: " + found.getCode() + "\n");
            }
        };
        List<String> options = new ArrayList<>(List.of("-d", into, "-cp", path, "-g", "-nowarn", "-implicit:none", "-Xmaxerrs", "5000"));
        if (!path.contains("lombok")) options.add("-proc:none");
        try {
            COMPILER.getTask(Writer.nullWriter(), FILES, listener, options, null, FILES.getJavaFileObjects(sources)).call();
        } catch (RuntimeException | StackOverflowError crash) {
            errors.append(crash);
        }
        return errors.toString();
    }

    /** Runs the tests until one fails. */
    static String test(ClassLoader project, String[] fields) throws Exception {
        StringJoiner results = new StringJoiner(",", "[", "]");
        System.getProperties().keySet().removeIf(key -> key.equals(LATE) || key.toString().startsWith("@"));
        System.setProperty("sargam.variant", fields[2]);
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        System.setErr(new PrintStream(OutputStream.nullOutputStream()) {
            @Override public void println(String text) {
                if (text != null && text.startsWith("@@")) MARKS.append(text);
            }
        });
        for (String name : Arrays.copyOfRange(fields, 4, fields.length)) {
            String[] parts = name.split("#");
            String[] outcome = {"skipped", ""};
            ThreadGroup group = new ThreadGroup("test");
            Thread thread = new Thread(group, () -> {
                try {
                    Class<?> type = project.loadClass(parts[0]);
                    for (var framework : FRAMEWORKS) {
                        Optional<Throwable> failure = framework.apply(type, parts[1]);
                        if (failure == null) continue;
                        if (failure.isPresent()) throw failure.get();
                        outcome[0] = "passed";
                        break;
                    }
                } catch (Throwable failure) {
                    StringWriter trace = new StringWriter();
                    outcome[0] = "failed";
                    failure.printStackTrace(new PrintWriter(trace));
                    outcome[1] = trace.toString();
                }
            });
            thread.setContextClassLoader(project);
            long began = System.nanoTime();
            MARKS.setLength(0);
            thread.start();
            boolean hung = !finishes(thread, group, Double.parseDouble(fields[3]));
            String text = hung ? "Hang: the test did not finish" : outcome[1].substring(0, Math.min(outcome[1].length(), 8000));
            results.add("{\"test\":" + quoted(name) + ",\"status\":\"" + (hung ? "failed" : outcome[0]) + "\",\"seconds\":"
                + (System.nanoTime() - began) / 1e9 + ",\"text\":" + quoted(text) + ",\"marks\":" + quoted(MARKS.toString()) + "}");
            if (hung || outcome[0].equals("failed")) break;
        }
        return results.toString();
    }

    /** Goes by processor time, so that a busy machine does not make a good candidate look endless. */
    static boolean finishes(Thread thread, ThreadGroup group, double seconds) throws InterruptedException {
        long deadline = System.nanoTime() + (long) ((1 + 3 * seconds) * 1e9);
        for (thread.join(10); thread.isAlive(); thread.join(10)) {
            long spent = threads(group).stream().mapToLong(each -> ManagementFactory.getThreadMXBean().getThreadCpuTime(each.getId())).sum();
            if (spent > seconds * 1e9 || System.nanoTime() > deadline) break;
        }
        if (!thread.isAlive()) return true;
        // The candidate's loops and methods look for this property, and throw.
        System.setProperty(LATE, "");
        for (int round = 0; round < 100 && !threads(group).isEmpty(); round++) {
            group.interrupt();
            Thread.sleep(5);
        }
        stuck = !threads(group).isEmpty();
        return false;
    }

    static List<Thread> threads(ThreadGroup group) {
        Thread[] found = new Thread[64];
        return Arrays.asList(found).subList(0, group.enumerate(found));
    }

    static String quoted(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (char each : text.toCharArray()) {
            if (each < ' ' || each > '~' || each == '"' || each == '\\') json.append("\\u").append(Integer.toHexString(0x10000 | each), 1, 5);
            else json.append(each);
        }
        return json.append('"').toString();
    }
}
