package ecosystems_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// crates starts a registry that replaces crates.io, once the runners have found the toolchain.
func crates(t *testing.T, runners ...*sandpit.Runner) *index {
	x := newIndex(t)
	x.Start()
	for _, runner := range runners {
		prints(t, x.run(runner, "rust", `fn main() { println!("1") }`), "1")
	}
	x.put("/config.json", []byte(encode(object{"dl": x.URL + "/dl"})))
	x.cargoHome(x.cargoMirror())
	return x
}

// crate publishes a release that has its VERSION, and gives its checksum.
func (x *index) crate(name, version string, age float64) string {
	archive := x.tarball(map[string]string{
		name + "-" + version + "/Cargo.toml": fmt.Sprintf("package = { name = %q, version = %q }\nfeatures.default = []", name, version),
		name + "-" + version + "/src/lib.rs": fmt.Sprintf(
			`pub const VERSION: &str = if cfg!(feature = "default") { %q } else { "bare %[1]s" };`, version),
	})
	sum, page := fmt.Sprintf("%x", sha256.Sum256(archive)), x.name("/"+x.unique[:2]+"/"+x.unique[2:4]+"/"+name)
	line := object{"name": name, "vers": version, "deps": []int{}, "cksum": sum, "pubtime": npmDaysAgo(age)}
	line["features"] = object{"default": []int{}}
	x.put("/dl/"+name+"/"+version+"/download", archive)
	x.put(page, append(x.pages[page], x.name(encode(line))+"\n"...))
	return sum
}

func printsVersionOf(crate string) string {
	return `fn main() { println!("{}", ` + crate + `::VERSION) }`
}

func TestCratesAreInferred(t *testing.T) {
	need(t, "cargo")
	runner := sandpittest.Runner(t, sandpit.Policy{})
	strict := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{"itoa"}})
	offline := sandpittest.Runner(t, sandpit.Policy{NoInstall: true})
	x := crates(t, runner, strict, offline)
	x.crate("§-lib", "1.0.0", 100)
	x.crate("§young", "1.0.0", 10)
	uncompiled := func(result *sandpit.Result, note string) {
		t.Helper()
		fails(t, result, sandpit.StatusCompileError, "§")
		if !strings.Contains(strings.Join(result.Notes, "\n"), note) {
			t.Errorf("want a note with %q, got %s", note, encode(result))
		}
	}
	uncompiled(x.run(strict, "rust", printsVersionOf("§_lib")), "not among those that this server allows")
	uncompiled(x.run(offline, "rust", printsVersionOf("§_lib")), "--no-install")
	uncompiled(x.run(runner, "rust", "mod §_libs {}\n"+printsVersionOf("§_lib")), "")
	if x.count("") != 0 {
		t.Errorf("the registry was asked: %q", x.asked)
	}
	prints(t, x.run(runner, "rust", printsVersionOf("§_lib")), "1.0.0")
	prints(t, x.run(offline, "rust", printsVersionOf("§_lib")), "1.0.0")
	uncompiled(x.run(runner, "rust", printsVersionOf("§young")), "in the last 90 days")
	uncompiled(x.run(runner, "rust", printsVersionOf("§absent")), "no such package")
	x.npmFail(http.StatusServiceUnavailable, "")
	down := x.run(runner, "rust", printsVersionOf("§other"))
	if npmStops(t, down, true, "HTTP 503"); !strings.Contains(down.Stderr, "error[E0433]") {
		t.Errorf("the compiler's error is lost: %s", encode(down))
	}
}

func TestCargosLockAndEditionAreHonoured(t *testing.T) {
	need(t, "cargo")
	runner := sandpittest.Runner(t, sandpit.Policy{})
	x := crates(t, runner)
	sum := x.crate("§", "1.0.0", 200)
	x.crate("§", "1.1.0", 100)
	manifest := file("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2015'\n[dependencies]\n§ = '1'\n")
	lock := func(version, sum string) func(*sandpit.Request) {
		return file("Cargo.lock", strings.ReplaceAll(fmt.Sprintf("\ufeffversion = 3\n\n"+
			"[[package]]\nname = \"app\"\nversion = \"0.1.0\"\ndependencies = [\"§\"]\n\n[[package]]\nname = \"§\"\nversion = %q\n"+
			"source = \"registry+https://github.com/rust-lang/crates.io-index\"\nchecksum = %q\n", version, sum), "\n", "\r\n"))
	}
	// Only in the first edition is async a name.
	code := "extern crate §; pub fn async() {}\n" + printsVersionOf("§")
	first := x.run(runner, "rust", code, manifest, in("new"))
	prints(t, first, "1.1.0")
	prints(t, x.run(runner, "rust", code, manifest, lock("1.0.0", sum), in(first.Session)), "1.0.0")
	prints(t, x.run(runner, "rust", printsVersionOf("§"),
		file("Cargo.toml", "[target.'cfg(unix)'.dependencies]\n§ = { version = '~1.0', default-features = false }")), "bare 1.0.0")
	npmStops(t, x.run(runner, "rust", code, manifest, lock("1.0.0", strings.Repeat("0", 64))), false, "differs between Cargo.lock")
	npmStops(t, x.run(runner, "rust", code, manifest, lock("1.0.5", sum)), false, "locked to 1.0.5")
	npmStops(t, x.run(runner, "rust", code, manifest, file("Cargo.lock", "version = 3\n<<<<<<<\n")), false, "Cargo.lock is not valid: line 2")
	fails(t, x.run(runner, "rust", code, file("Cargo.toml", "[package]\nname = app\n")), sandpit.StatusRefused, "Cargo.toml", "line 2")
}
