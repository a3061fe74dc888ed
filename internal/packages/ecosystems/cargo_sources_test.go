package ecosystems_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

const cargoPrint = `fn main() { println!("{}", §::FROM) }`

// cargoStart gives two registries that each have the crate, and makes the first replace crates.io.
func cargoStart(t *testing.T) (usual, other *index, runner *sandpit.Runner) {
	need(t, "cargo")
	usual, other = npmIndexes(t)
	runner = sandpittest.Runner(t, sandpit.Policy{})
	// The toolchain is found before CARGO_HOME moves.
	prints(t, usual.run(runner, "rust", `fn main() { println!("1") }`), "1")
	for from, x := range map[string]*index{"usual": usual, "other": other} {
		crate := x.tarball(map[string]string{
			"§-1.0.0/Cargo.toml": "[package]\nname = '§'\nversion = '1.0.0'\n",
			"§-1.0.0/src/lib.rs": fmt.Sprintf("pub const FROM: &str = %q;", from),
		})
		x.put("/config.json", []byte(encode(object{"dl": x.URL + "/dl"})))
		x.put("/dl/§/1.0.0/download", crate)
		x.put("/"+x.unique[:2]+"/"+x.unique[2:4]+"/§", []byte(x.name(encode(object{
			"name": "§", "vers": "1.0.0", "deps": []int{}, "features": object{}, "cksum": fmt.Sprintf("%x", sha256.Sum256(crate)),
		}))))
	}
	usual.cargoHome(usual.cargoMirror())
	return usual, other, runner
}

func (x *index) cargoMirror() string {
	return "[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+" + x.URL + "/'\n"
}

// cargoHome gives the operator a config.toml, saved as Notepad would.
func (x *index) cargoHome(config string) {
	home := x.t.TempDir()
	must(x.t, os.WriteFile(filepath.Join(home, "config.toml"), []byte("\ufeff"+strings.ReplaceAll(x.name(config), "\n", "\r\n")), 0o600))
	x.t.Setenv("CARGO_HOME", home)
}

func TestCargoTakesARequestsRegistryOnlyIfTheOperatorHasIt(t *testing.T) {
	usual, other, runner := cargoStart(t)
	run := func(config string) *sandpit.Result {
		return usual.run(runner, "rust", cargoPrint, with("§"), file(".cargo/config.toml", config))
	}
	redefined := "[source.mirror]\nregistry = 'sparse+" + other.URL + "/'"
	for config, phrase := range map[string]string{
		other.cargoMirror(): "operator has not configured",
		redefined:           "operator has not configured",
		"[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = 'vendor'": "not a sparse registry",
		"[patch.crates-io]\n§ = { path = 'ours' }":                                       "patches it",
		"paths = ['ours']": "paths",
	} {
		fails(t, run(config), sandpit.StatusRefused, phrase)
	}
	other.answer(func(w http.ResponseWriter, r *http.Request) bool {
		stranger := r.Header.Get("Authorization") != "secret"
		if stranger {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return stranger
	})
	t.Setenv("CARGO_REGISTRIES_OUR_OWN_INDEX", "sparse+"+other.URL+"/")
	t.Setenv("CARGO_REGISTRIES_OUR_OWN_TOKEN", "secret")
	for _, config := range []string{"\ufeff[source.crates-io]\r\nreplace-with = 'our-own'\r\n", other.cargoMirror(), redefined} {
		prints(t, run(config), "other")
	}
	if usual.count("") != 0 {
		t.Errorf("the usual registry was asked: %q", usual.asked)
	}
}

func TestCargoCratesAreCachedByRegistry(t *testing.T) {
	usual, other, runner := cargoStart(t)
	prints(t, usual.run(runner, "rust", cargoPrint, with("§")), "usual")
	usual.cargoHome(other.cargoMirror())
	prints(t, usual.run(runner, "rust", cargoPrint, with("§")), "other")
}

func TestCargoStopsAtASettingThatCannotBeHonoured(t *testing.T) {
	x, _, runner := cargoStart(t)
	for config, phrase := range map[string]string{
		x.cargoMirror() + "[net]\noffline = true":                                                         "net.offline",
		x.cargoMirror() + "[patch.'https://github.com/rust-lang/crates.io-index']\n§ = { path = 'ours' }": "patches it",
		"paths = ['ours']\n" + x.cargoMirror():                                                            "paths",
		"include = ['absent.toml']\n" + x.cargoMirror():                                                   "absent.toml",
		"[registry]\ndefault = 'ours'\n[registries.ours]\nindex = 'sparse+" + x.URL + "/'":                "registry.default",
	} {
		x.cargoHome(config)
		if result := x.run(runner, "rust", cargoPrint, with("§")); !strings.Contains(result.Error, phrase) {
			t.Errorf("want an error with %q, got %s", phrase, encode(result))
		}
	}
	if x.count("") != 0 {
		t.Errorf("the registry was asked: %q", x.asked)
	}
}

func TestCargoBlamesOnlyAFailingRegistry(t *testing.T) {
	x, _, runner := cargoStart(t)
	x.npmFaults(t, "/dl/", func(suffix string) *sandpit.Result { return x.run(runner, "rust", "fn main() {}", with("§"+suffix)) })
}
