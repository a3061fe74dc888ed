public class SandpitJUnit {
    public static void main(String[] args) {
        org.junit.platform.console.ConsoleLauncher.main("--scan-class-path");
    }
}
