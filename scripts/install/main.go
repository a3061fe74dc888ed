// Install builds a static sandpit from a clone and puts it where `go install`
// would, or in the folder given. On macOS and Windows it also builds the Linux
// guest that containers need.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	dir := cmp.Or(goEnv("GOBIN"), filepath.Join(filepath.SplitList(goEnv("GOPATH") + string(filepath.ListSeparator))[0], "bin"))
	if len(os.Args) > 1 {
		dir = os.Args[1]
	}
	system := goEnv("GOOS")
	build(system, filepath.Join(dir, "sandpit"+goEnv("GOEXE")))
	if system != "linux" {
		build("linux", filepath.Join(dir, "sandpit-guest-"+goEnv("GOARCH")))
	}
}

func goEnv(name string) string {
	value, err := exec.Command("go", "env", name).Output()
	if err != nil {
		log.Fatalf("go env %s: %v", name, err)
	}
	return strings.TrimSpace(string(value))
}

func build(system, path string) {
	cmd := exec.Command("go", "build", "-trimpath", "-o", path, "github.com/sandpit/sandpit/cmd/sandpit")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system), os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatalf("building %s: %v", path, err)
	}
	fmt.Println(path)
}
