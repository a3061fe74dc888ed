import java.lang.reflect.Modifier;
import java.util.List;
import org.junit.jupiter.api.Disabled;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** The part of the harness for JUnit 5 and later. A parameterized method is one test. */
class sandpit_JUnit implements sandpit_Harness.Framework, TestExecutionListener {
  private final Launcher launcher = LauncherFactory.create();
  private final java.util.Set<String> seen = new java.util.HashSet<>();
  private Throwable failure;
  private boolean passed;
  private boolean skipped;

  @Override
  public boolean run(List<Class<?>> classes) throws Throwable {
    List<DiscoverySelector> selectors = new java.util.ArrayList<>();
    for (Class<?> type : classes) {
      if (!Modifier.isAbstract(type.getModifiers())) {
        selectors.add(DiscoverySelectors.selectClass(type));
      }
    }
    TestPlan plan = launcher.discover(request(selectors));
    for (TestIdentifier engine : plan.getRoots()) {
      if (run(plan, engine)) {
        return true;
      }
    }
    return false;
  }

  static LauncherDiscoveryRequest request(List<? extends DiscoverySelector> selectors) {
    return LauncherDiscoveryRequestBuilder.request().selectors(selectors).build();
  }

  boolean run(TestPlan plan, TestIdentifier node) throws Throwable {
    TestSource source = node.getSource().orElse(null);
    if (source instanceof MethodSource) {
      return runMethod(node, (MethodSource) source);
    }
    if (source instanceof ClassSource && ((ClassSource) source).getJavaClass().isAnnotationPresent(Disabled.class)) {
      return false;
    }
    for (TestIdentifier child : plan.getChildren(node)) {
      if (run(plan, child)) {
        return true;
      }
    }
    return false;
  }

  boolean runMethod(TestIdentifier node, MethodSource method) throws Throwable {
    String name = method.getClassName().substring(method.getClassName().lastIndexOf('.') + 1) + "." + method.getMethodName();
    if (!seen.add(name)) {
      name += "(" + method.getMethodParameterTypes() + ")";
    }
    if (method.getJavaMethod().isAnnotationPresent(Disabled.class) || !sandpit_Harness.wants(name)) {
      return false;
    }
    launcher.execute(request(java.util.Collections.singletonList(DiscoverySelectors.selectUniqueId(node.getUniqueId()))), this);
    if (failure != null) {
      throw failure;
    }
    if (skipped || !passed) {
      sandpit_Harness.finish("error", "the test was skipped while it ran");
    }
    return true;
  }

  @Override
  public void executionFinished(TestIdentifier node, TestExecutionResult result) {
    if (result.getStatus() == TestExecutionResult.Status.SUCCESSFUL) {
      passed |= node.isTest();
    } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
      skipped = true;
    } else if (failure == null) {
      failure = result.getThrowable().orElse(new java.lang.AssertionError());
    }
  }
}
