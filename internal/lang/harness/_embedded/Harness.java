import java.io.File;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.lang.Class;
import java.lang.Object;
import java.lang.Runtime;
import java.lang.String;
import java.lang.System;
import java.lang.Thread;
import java.lang.Throwable;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/** The harness for Java. It imports even from java.lang, since a solution's class would otherwise come first. */
public class sandpit_Harness implements Thread.UncaughtExceptionHandler {
  /** The host fills these in: the tests' package and classes, and methods as CLASS#METHOD. */
  static final String PACKAGE = "";

  static final String[] CLASSES = {};
  static final String[] FIRST = {};
  static final String[] UNCALLED = {};

  static String token;
  static String wanted;
  static File folder;
  static final StringBuilder listing = new StringBuilder();

  interface Framework {
    /** Offers each test to wants, and runs the one that is wanted. It says whether there was one. */
    boolean run(List<Class<?>> classes) throws Throwable;
  }

  /** Loads the program with assertions on, for good. */
  static class Loader extends URLClassLoader {
    Loader(URL[] path) {
      super(path, getSystemClassLoader().getParent());
      super.clearAssertionStatus();
      super.setDefaultAssertionStatus(true);
    }

    @Override public void setDefaultAssertionStatus(boolean enabled) {}
    @Override public void setPackageAssertionStatus(String name, boolean enabled) {}
    @Override public void setClassAssertionStatus(String name, boolean enabled) {}
    @Override public void clearAssertionStatus() {}
  }

  public static void main(String[] arguments) throws Throwable {
    List<URL> path = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      path.add(new File(entry).toURI().toURL());
    }
    Loader loader = new Loader(path.toArray(new URL[0]));
    Thread.currentThread().setContextClassLoader(loader);
    loader.loadClass(sandpit_Harness.class.getName()).getMethod("start", String[].class).invoke(null, (Object) arguments);
  }

  public static void start(String[] arguments) throws Throwable {
    folder = new File("").getAbsoluteFile();
    File request = new File(folder, ".sandpit-test");
    String[] lines = new String(Files.readAllBytes(request.toPath()), StandardCharsets.UTF_8).split("\n", -1);
    request.delete();
    token = lines[0];
    wanted = lines[1];
    Thread.setDefaultUncaughtExceptionHandler(new sandpit_Harness());
    try {
      finish(run(arguments) ? "passed" : "loaded", "");
    } catch (Throwable thrown) {
      fail(thrown);
    }
  }

  static boolean run(String[] arguments) throws Throwable {
    for (String method : UNCALLED) {
      if (wants(method.substring(method.lastIndexOf('.') + 1).replace('#', '.'))) {
        call(method, arguments);
        return true;
      }
    }
    Framework framework = null;
    if (framework != null && framework.run(testClasses())) {
      return true;
    }
    if (!wanted.isEmpty()) {
      finish("error", "the test was not found again");
    }
    for (String method : FIRST) {
      call(method, arguments);
    }
    awaitThreads();
    return FIRST.length > 0;
  }

  /** Says whether to run a test. The first run only lists it. */
  static boolean wants(String name) {
    name = name.replace('\n', ' ').replace('\r', ' ');
    if (wanted.isEmpty()) {
      listing.append("test ").append(name).append('\n');
    }
    return name.equals(wanted);
  }

  static List<Class<?>> testClasses() throws Throwable {
    List<Class<?>> classes = new ArrayList<>();
    for (String name : CLASSES) {
      classes.add(Class.forName(name, false, sandpit_Harness.class.getClassLoader()));
    }
    for (int i = 0; i < classes.size(); i++) {
      for (Class<?> nested : classes.get(i).getDeclaredClasses()) {
        if (Modifier.isStatic(nested.getModifiers())) {
          classes.add(nested);
        }
      }
    }
    return classes;
  }

  static void call(String name, String[] arguments) throws Throwable {
    String[] parts = name.split("#");
    Class<?> type = Class.forName(parts[0]);
    Method method;
    try {
      method = parts[1].equals("main") ? type.getDeclaredMethod("main", String[].class) : type.getDeclaredMethod(parts[1]);
    } catch (NoSuchMethodException absent) {
      method = type.getDeclaredMethod(parts[1]);
    }
    method.setAccessible(true);
    Object instance = null;
    if (!Modifier.isStatic(method.getModifiers())) {
      Constructor<?> constructor = type.getDeclaredConstructor();
      constructor.setAccessible(true);
      instance = constructor.newInstance();
    }
    Object result = method.getParameterCount() == 0 ? method.invoke(instance) : method.invoke(instance, (Object) arguments);
    if (java.lang.Boolean.FALSE.equals(result)) {
      finish("failed", "the test returned false");
    }
  }

  /** Waits as the JVM would after main, which may have left its checks to a thread with a larger stack. */
  static void awaitThreads() throws Throwable {
    for (boolean waited = FIRST.length > 0; waited; ) {
      waited = false;
      for (Thread thread : Thread.getAllStackTraces().keySet()) {
        if (!thread.isDaemon() && thread != Thread.currentThread()) {
          thread.join();
          waited = true;
        }
      }
    }
  }

  @Override
  public void uncaughtException(Thread thread, Throwable thrown) {
    if (thrown instanceof java.lang.AssertionError || testFrame(thrown) != null) {
      fail(thrown);
    }
    thrown.printStackTrace();
  }

  /** Takes the place of System.exit in the tests. */
  static void exit(int code) {
    finish(code == 0 ? "passed" : "failed", code == 0 ? "" : "the tests exited with code " + code);
  }

  static StackTraceElement testFrame(Throwable thrown) {
    for (StackTraceElement frame : thrown.getStackTrace()) {
      for (String name : CLASSES) {
        if (frame.getClassName().equals(name) || frame.getClassName().startsWith(name + "$")) {
          return frame;
        }
      }
    }
    return null;
  }

  static void fail(Throwable thrown) {
    while ((thrown instanceof InvocationTargetException || thrown instanceof ExceptionInInitializerError)
        && thrown.getCause() != null) {
      thrown = thrown.getCause();
    }
    thrown.printStackTrace();
    StackTraceElement frame = testFrame(thrown);
    String message = thrown.toString();
    String line = "";
    if (frame != null) {
      line = sourceLine(frame);
      message = "test_code line " + frame.getLineNumber() + ": " + message + (thrown.getMessage() == null ? ": " + line : "");
    }
    // What the tests throw themselves is their way to assert.
    boolean isOwn = frame != null && frame.equals(thrown.getStackTrace()[0]) && line.contains("throw new ")
        && line.contains(thrown.getClass().getSimpleName());
    finish(isOwn || thrown instanceof java.lang.AssertionError ? "failed" : "error", message);
  }

  static String sourceLine(StackTraceElement frame) {
    try {
      String line = Files.readAllLines(new File(folder, "test_code/" + frame.getFileName()).toPath()).get(frame.getLineNumber() - 1);
      return line.replaceFirst("^.*statements\\$\\d+\\(\\) throws Throwable \\{ ", "").trim();
    } catch (java.lang.Exception unreadable) {
      return "";
    }
  }

  /** Halts, since the shutdown hooks are the solution's. */
  static synchronized void finish(String outcome, String message) {
    message = message.substring(0, java.lang.Math.min(message.length(), 1000)).replace('\n', ' ').replace('\r', ' ');
    try (OutputStream report = new FileOutputStream(new File(folder, ".sandpit-test-report"))) {
      report.write((token + "\n" + outcome + "\n" + listing + "\n" + message + "\n").getBytes(StandardCharsets.UTF_8));
    } catch (java.io.IOException failure) {
      failure.printStackTrace();
    }
    System.out.flush();
    System.err.flush();
    Runtime.getRuntime().halt(outcome.equals("failed") || outcome.equals("error") ? 1 : 0);
  }
}
