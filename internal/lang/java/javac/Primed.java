import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.spi.ToolProvider;

/**
 * A compiler for one use. It practises on the command line it was started with, then reads the real
 * one from standard input, with a NUL after each argument.
 */
public class Primed {
  /** Added to javac's failure codes, so that they differ from the JVM's own. */
  static final int FAILED = 100;

  static final int ROUNDS = 3;

  public static void main(String[] practice) throws IOException {
    ToolProvider javac = ToolProvider.findFirst("javac").orElseThrow();
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    for (int round = 0; round < ROUNDS && System.in.available() == 0; round++) {
      javac.run(nowhere, nowhere, practice);
    }
    if (System.in.available() == 0) {
      System.gc();
    }

    String[] arguments = new String(System.in.readAllBytes(), StandardCharsets.UTF_8).split("\0");
    PrintWriter out = new PrintWriter(new OutputStreamWriter(System.err, StandardCharsets.UTF_8));
    int code = javac.run(out, out, arguments);
    out.flush();
    Runtime.getRuntime().halt(code == 0 ? 0 : FAILED + code);
  }
}
