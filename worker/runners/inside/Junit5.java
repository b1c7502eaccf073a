import java.lang.reflect.Method;
import java.util.*;
import java.util.function.BiFunction;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.core.*;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** Runs every case of one method on the JUnit Platform. Gives its first failure, or null if there is no such test. */
public class Junit5 implements BiFunction<Class<?>, String, Optional<Throwable>> {
    private Launcher launcher;

    public Optional<Throwable> apply(Class<?> type, String name) {
        List<DiscoverySelector> methods = new ArrayList<>();
        for (Class<?> owner = type; owner != null && methods.isEmpty(); owner = owner.getSuperclass()) {
            for (Method method : owner.getDeclaredMethods()) {
                if (method.getName().equals(name)) methods.add(DiscoverySelectors.selectMethod(type, method));
            }
        }
        if (launcher == null) launcher = LauncherFactory.create();
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        launcher.execute(LauncherDiscoveryRequestBuilder.request().selectors(methods).build(), listener);
        Optional<Throwable> failure = listener.getSummary().getFailures().stream().findFirst().map(found -> found.getException());
        return failure.isEmpty() && listener.getSummary().getTestsSucceededCount() == 0 ? null : failure;
    }
}
