//go:build slow

package ecosystems_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestGoModulesAreInferredFromImports(t *testing.T) {
	need(t, "go")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	t.Setenv("GOPROXY", x.URL+"/go,direct")
	t.Setenv("GONOSUMDB", "modules.test")
	const module = "modules.test/§"
	x.put("/go/"+module+"/@v/list", []byte("v1.0.0\nv1.1.0\n"))
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		x.put("/go/"+module+"/@v/"+version+".info", []byte(encode(object{"Version": version})))
		x.put("/go/"+module+"/@v/"+version+".mod", []byte(x.name("module "+module+"\n")))
		x.put("/go/"+module+"/@v/"+version+".zip", x.zip(map[string]string{
			module + "@" + version + "/go.mod":     "module " + module + "\n",
			module + "@" + version + "/lib/lib.go": fmt.Sprintf("package lib\nconst Version = %q\n", version),
		}))
	}
	const code = "package main\nimport (\"fmt\"; \"modules.test/§/lib\"; %s)\nfunc main() { fmt.Println(lib.Version, \"modules.test/§text\") }"
	prints(t, x.run(runner, "go", fmt.Sprintf(code, "")), "v1.1.0 modules.test/§text")
	prints(t, x.run(runner, "go", fmt.Sprintf(code, `_ "own.test/app/part"`), file("part/part.go", "package part"),
		file("go.mod", "module own.test/app\r\n\r\nrequire modules.test/§ v1.0.0\r\n")), "v1.0.0 modules.test/§text")
	if x.count("§text")+x.count("own.test") != 0 {
		t.Errorf("the proxy was asked for what is no import: %q", x.asked)
	}
	fails(t, x.run(runner, "go", fmt.Sprintf(code, `_ "modules.test/§absent"`)), sandpit.StatusCompileError, "§absent")
	fails(t, x.run(runner, "go", fmt.Sprintf(code, ""), with("modules.test/§absent@v1.0.0")), sandpit.StatusInstallError, "no package named modules.test/§absent")
}

func TestRustGetsCratesWithTheirFeaturesAndBuildScripts(t *testing.T) {
	need(t, "cargo")
	x, runner := startIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	prints(t, x.run(runner, "rust", `fn main() { println!("1") }`), "1")
	home := t.TempDir()
	config := fmt.Sprintf("[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+%s/crates/'\n", x.URL)
	must(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o600))
	t.Setenv("CARGO_HOME", home)
	crate := x.tarball(map[string]string{
		"§-lib-1.0.0/Cargo.toml": "[package]\nname = '§-lib'\nversion = '1.0.0'\n[features]\nextra = []\n",
		"§-lib-1.0.0/build.rs":   `fn main() { println!("cargo:rustc-env=PROXY={}", std::env::var("HTTP_PROXY").is_ok()) }`,
		"§-lib-1.0.0/src/lib.rs": `#[cfg(feature = "extra")] pub const PROXY: &str = env!("PROXY");`,
	})
	x.put("/crates/config.json", []byte(encode(object{"dl": x.URL + "/dl"})))
	x.put("/dl/§-lib/1.0.0/download", crate)
	x.put("/crates/"+x.unique[:2]+"/"+x.unique[2:4]+"/§-lib", []byte(x.name(encode(object{
		"name": "§-lib", "vers": "1.0.0", "deps": []int{}, "features": object{"extra": []int{}}, "cksum": fmt.Sprintf("%x", sha256.Sum256(crate)),
	}))))
	prints(t, x.run(runner, "rust", `fn main() { println!("{}", §_lib::PROXY) }`, with("§-lib[extra]@1")), "false")
	fails(t, x.run(runner, "rust", "fn main() {}", with("§absent")), sandpit.StatusInstallError, "no package named §absent")
}
