import java.io.File;
import java.io.PrintStream;
import java.net.URI;
import java.util.List;
import org.apache.maven.execution.DefaultMavenExecutionRequest;
import org.apache.maven.execution.MavenExecutionRequest;
import org.apache.maven.execution.MavenExecutionRequestPopulator;
import org.apache.maven.internal.aether.DefaultRepositorySystemSessionFactory;
import org.apache.maven.model.building.ModelBuildingException;
import org.apache.maven.model.building.ModelProblem;
import org.apache.maven.project.DefaultDependencyResolutionRequest;
import org.apache.maven.project.MavenProject;
import org.apache.maven.project.ProjectBuilder;
import org.apache.maven.project.ProjectBuildingRequest;
import org.apache.maven.project.ProjectDependenciesResolver;
import org.apache.maven.settings.Mirror;
import org.apache.maven.settings.Proxy;
import org.codehaus.plexus.DefaultContainerConfiguration;
import org.codehaus.plexus.DefaultPlexusContainer;
import org.codehaus.plexus.PlexusConstants;
import org.codehaus.plexus.PlexusContainer;
import org.eclipse.aether.RepositorySystemSession;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.graph.DependencyNode;

/**
 * Prints the artifacts that Maven chooses for pom.xml, one to a line. Its argument is the repository.
 *
 * <p>It stands in for the mvn command, which would load the build extensions of a parent POM, and
 * would need a plugin of some fifty jars to print the same list.
 */
public class Resolve {
  public static void main(String[] arguments) {
    // Maven's log must not mix with the list.
    PrintStream out = System.out;
    System.setOut(System.err);
    try {
      print(resolve(arguments[0]).getChildren(), out);
    } catch (Exception failure) {
      System.err.println("\nResolve: " + reason(failure) + "\n");
      System.exit(1);
    }
    out.flush();
    System.exit(0);
  }

  static DependencyNode resolve(String repository) throws Exception {
    PlexusContainer container =
        new DefaultPlexusContainer(
            new DefaultContainerConfiguration()
                .setClassPathScanning(PlexusConstants.SCANNING_INDEX)
                .setAutoWiring(true)
                .setJSR250Lifecycle(true));
    MavenExecutionRequest request = request(repository);
    container.lookup(MavenExecutionRequestPopulator.class).populateDefaults(request);
    RepositorySystemSession session =
        container.lookup(DefaultRepositorySystemSessionFactory.class).newRepositorySession(request);

    ProjectBuildingRequest building = request.getProjectBuildingRequest();
    building.setRepositorySession(session).setProcessPlugins(false);
    File pom = new File("pom.xml").getAbsoluteFile();
    MavenProject project = container.lookup(ProjectBuilder.class).build(pom, building).getProject();

    DefaultDependencyResolutionRequest resolution = new DefaultDependencyResolutionRequest(project, session);
    // The filter says which jars to download.
    resolution.setResolutionFilter((node, parents) -> false);
    return container.lookup(ProjectDependenciesResolver.class).resolve(resolution).getDependencyGraph();
  }

  static MavenExecutionRequest request(String repository) {
    Mirror mirror = new Mirror();
    mirror.setId("sandpit");
    mirror.setMirrorOf("*");
    mirror.setUrl(repository);

    URI address = URI.create(System.getenv("HTTP_PROXY"));
    Proxy proxy = new Proxy();
    proxy.setHost(address.getHost());
    proxy.setPort(address.getPort());
    if (address.getUserInfo() != null) {
      String[] login = address.getUserInfo().split(":", 2);
      proxy.setUsername(login[0]);
      proxy.setPassword(login[1]);
    }

    // The gateway has checked each file.
    return new DefaultMavenExecutionRequest()
        .addMirror(mirror)
        .addProxy(proxy)
        .setSystemProperties(System.getProperties())
        .setGlobalChecksumPolicy("ignore")
        .setLocalRepositoryPath(new File("repository").getAbsoluteFile());
  }

  static void print(List<DependencyNode> nodes, PrintStream out) {
    for (DependencyNode node : nodes) {
      Artifact a = node.getArtifact();
      // Such a one is a path on its author's machine, as a rule the JDK's tools.jar.
      if (!"system".equals(node.getDependency().getScope())) {
        String name = a.getGroupId() + ":" + a.getArtifactId();
        out.println(String.join(" ", name, a.getVersion(), a.getExtension(), a.getClassifier()));
      }
      print(node.getChildren(), out);
    }
  }

  /** The innermost cause says the most. */
  static String reason(Throwable failure) {
    if (failure instanceof ModelBuildingException) {
      for (ModelProblem problem : ((ModelBuildingException) failure).getProblems()) {
        if (problem.getSeverity() != ModelProblem.Severity.WARNING) {
          return problem.getMessage();
        }
      }
    }
    return failure.getCause() == null ? String.valueOf(failure.getMessage()) : reason(failure.getCause());
  }
}
