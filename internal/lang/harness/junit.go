package harness

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/toolchain"
)

// Each names the harness's file for that JUnit.
const (
	junit4 = "JUnit4"
	junit5 = "JUnit5"
)

// javaFramework returns the JUnit that the tests use, or "". The solution's imports count only where they have none.
func javaFramework(code, tests *javaFile) string {
	uses := tests.mentions["junit"] > 0 || tests.contains("@ Test")
	for _, name := range strings.Fields("assertEquals assertTrue assertFalse assertArrayEquals assertThrows") {
		uses = uses || tests.mentions[name] > 0 && !tests.contains("void "+name)
	}
	source := tests
	if tests.mentions["junit"] == 0 {
		source = code
	}
	switch {
	case !uses:
		return ""
	case source.mentions["junit"] > 0 && source.mentions["jupiter"] == 0:
		return junit4
	}
	return junit5
}

// isLibraryPackage says whether a solution's classes in this package would take the place of a test library's.
func isLibraryPackage(name string) bool {
	libraries := []string{"org.junit.", "junit.", "org.opentest4j.", "org.hamcrest.", "org.assertj."}
	return slices.ContainsFunc(libraries, func(library string) bool { return strings.HasPrefix(name+".", library) })
}

func junitFile(framework string) string { return "test_code/sandpit-" + framework + ".java" }

// junitVersion finds a version of JUnit as a dependency, a Gradle file or a POM names it.
var junitVersion = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`junit(?:-jupiter[a-z-]*)?(?:[:@]|</artifactId>\s*<version>)(\d+)(\.\d+(?:\.\d+)?)`)
})

// Dependencies adds the JUnit that p's tests need to the request's dependencies.
// Its parts must agree in version, so they follow one that the request names.
func Dependencies(p *toolchain.Program, declared []string) []string {
	isJupiter := slices.Contains(p.Sources, junitFile(junit5))
	if !isJupiter && !slices.Contains(p.Sources, junitFile(junit4)) {
		return declared
	}
	named := strings.Join(declared, " ") + " "
	for _, file := range p.Files {
		if name := path.Base(file.Path); toolchain.IsJar(file) && strings.HasPrefix(name, "junit") {
			return declared
		} else if among(name, "pom.xml build.gradle build.gradle.kts") {
			named += string(file.Data)
		}
	}
	major, minor := "4", ".13.2"
	if isJupiter {
		major, minor = "5", ".11.4"
	}
	for _, match := range junitVersion().FindAllStringSubmatch(named, -1) {
		if isJupiter == strings.Contains(match[0], "jupiter") {
			major, minor = match[1], match[2]
		}
	}
	needed := []string{"junit:junit:" + major + minor}
	if isJupiter {
		// The platform of JUnit 5 has the version 1.
		needed = []string{
			"org.junit.jupiter:junit-jupiter:" + major + minor,
			"org.junit.platform:junit-platform-launcher:" + strings.Replace(major, "5", "1", 1) + minor,
		}
	}
	return slices.Concat(declared, slices.DeleteFunc(needed, func(dependency string) bool {
		artifact := dependency[:strings.LastIndexByte(dependency, ':')]
		isNamedWith := func(end string) bool { return strings.Contains(named, artifact+end) }
		return slices.ContainsFunc([]string{":", "@", " "}, isNamedWith)
	}))
}
