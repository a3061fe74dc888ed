package native

import (
	"os"
	"path/filepath"
	"regexp"
	"sync"
)

// mavenSettings are where a Maven that lies within the system's folders has its settings.
var mavenSettings = []string{"/usr/share/maven/conf/settings.xml", "/usr/local/*maven*/conf/settings.xml"}

// systemLogins are the files in the system's folders that hold a login. Maven fails
// on a settings.xml that it cannot read, so one that has no secret stays in sight.
var systemLogins = sync.OnceValue(func() []string { return withLogins(mavenSettings) })

func withLogins(patterns []string) (files []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		for _, file := range matches {
			// A link leads out of those folders, to a place that is not shown.
			if real, _ := filepath.EvalSymlinks(file); real != file {
				continue
			}
			if data, err := os.ReadFile(file); err == nil && holdsLogin(data) {
				files = append(files, file)
			}
		}
	}
	return files
}

// holdsLogin passes over the comments, where the file that Maven comes with has its examples.
func holdsLogin(xml []byte) bool {
	xml = regexp.MustCompile(`(?s)<!--.*?-->|\x00`).ReplaceAll(xml, nil)
	return regexp.MustCompile(`(?i)password|passphrase|token|secret|httpHeaders|://[^/<\s]*@`).Match(xml)
}
