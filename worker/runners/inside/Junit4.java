import java.util.Optional;
import java.util.function.BiFunction;
import org.junit.runner.*;
import org.junit.runner.manipulation.Filter;

/** Runs every case of one JUnit 3 or 4 test method. Gives its first failure, or null if there is no such test. */
public class Junit4 implements BiFunction<Class<?>, String, Optional<Throwable>> {
    public Optional<Throwable> apply(Class<?> type, String method) {
        Result result = new JUnitCore().run(Request.aClass(type).filterWith(new Filter() {
            public boolean shouldRun(Description test) {
                if (test.isSuite()) return test.getChildren().stream().anyMatch(this::shouldRun);
                return (test.getMethodName() + "[").startsWith(method + "[");
            }

            public String describe() {
                return method;
            }
        }));
        var failure = result.getFailures().stream().findFirst();
        boolean unknown = failure.filter(found -> "initializationError".equals(found.getDescription().getMethodName())).isPresent();
        return unknown || result.getRunCount() == 0 ? null : failure.map(found -> found.getException());
    }
}
