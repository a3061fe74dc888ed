import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import junit.framework.TestCase;
import org.junit.Ignore;
import org.junit.Test;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Result;
import org.junit.runner.RunWith;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** The part of the harness for JUnit 4, which also runs JUnit 3's tests. */
class sandpit_JUnit extends RunListener implements sandpit_Harness.Framework {
  private final java.util.Set<String> seen = new java.util.HashSet<>();

  @Override
  public boolean run(List<Class<?>> classes) throws Throwable {
    for (Class<?> type : classes) {
      if (hasTests(type) && run(type, Request.aClass(type).getRunner().getDescription())) {
        return true;
      }
    }
    return false;
  }

  static boolean hasTests(Class<?> type) {
    boolean found = type.isAnnotationPresent(RunWith.class) || TestCase.class.isAssignableFrom(type);
    for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
      for (Method method : owner.getDeclaredMethods()) {
        found |= method.isAnnotationPresent(Test.class);
      }
    }
    return found && !Modifier.isAbstract(type.getModifiers()) && !type.isAnnotationPresent(Ignore.class);
  }

  boolean run(Class<?> type, Description test) throws Throwable {
    for (Description child : test.getChildren()) {
      if (run(type, child)) {
        return true;
      }
    }
    String name = test.getClassName().substring(test.getClassName().lastIndexOf('.') + 1) + "." + test.getMethodName();
    if (test.getMethodName() == null || test.getAnnotation(Ignore.class) != null || !seen.add(name)
        || !sandpit_Harness.wants(name)) {
      return false;
    }
    JUnitCore core = new JUnitCore();
    core.addListener(this);
    Request all = Request.aClass(type);
    // A class that JUnit cannot use has this one test, which says why.
    Result result = core.run(test.getMethodName().equals("initializationError") ? all : all.filterWith(test));
    if (!result.wasSuccessful()) {
      throw result.getFailures().get(0).getException();
    }
    if (result.getRunCount() == 0) {
      testAssumptionFailure(null);
    }
    return true;
  }

  @Override
  public void testAssumptionFailure(Failure failure) {
    sandpit_Harness.finish("error", "the test was skipped while it ran");
  }
}
