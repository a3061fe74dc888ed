//go:build slow

package ecosystems_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestOtherLanguagesGetAGoModulesCommand(t *testing.T) {
	x, _, runner := golangStart(t, ",")
	x.golangModule("modules.test/§", "lib/", "the module", 200)
	x.put("/modules.test/§/@v/v1.0.0.zip", x.zip(map[string]string{
		"modules.test/§@v1.0.0/go.mod":           "module modules.test/§\n",
		"modules.test/§@v1.0.0/lib/lib.go":       golangLibrary("the module"),
		"modules.test/§@v1.0.0/cmd/§-go/main.go": "package main\nimport \"modules.test/§/lib\"\nfunc main() { println(lib.From) }",
	}))
	prints(t, x.run(runner, "bash", "§-go 2>&1", with("go:modules.test/§/cmd/§-go@v1.0.0")), "the module")
	fails(t, x.run(runner, "bash", "true", with("go:modules.test/§/lib")), sandpit.StatusInstallError, "not a main package")
}

func TestOtherLanguagesGetACratesCommand(t *testing.T) {
	x, _, runner := cargoStart(t)
	crate := x.tarball(map[string]string{
		"§-cli-1.0.0/Cargo.toml":  "[package]\nname = '§-cli'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\n§ = '1'\n",
		"§-cli-1.0.0/build.rs":    `fn main() { println!("cargo:rustc-env=PROXY={}", std::env::var("HTTP_PROXY").is_ok()) }`,
		"§-cli-1.0.0/src/main.rs": `fn main() { println!("{} {}", §::FROM, env!("PROXY")) }`,
	})
	x.put("/dl/§-cli/1.0.0/download", crate)
	x.put("/"+x.unique[:2]+"/"+x.unique[2:4]+"/§-cli", []byte(x.name(encode(object{
		"name": "§-cli", "vers": "1.0.0", "features": object{}, "cksum": fmt.Sprintf("%x", sha256.Sum256(crate)),
		"deps": []object{{"name": "§", "req": "^1", "features": []int{}, "optional": false, "default_features": true}},
	}))))
	prints(t, x.run(runner, "python", "import os; os.system('§-cli')", with("cargo:§-cli@1")), "usual false")
	fails(t, x.run(runner, "bash", "true", with("cargo:§")), sandpit.StatusInstallError, "it is a library")
}
