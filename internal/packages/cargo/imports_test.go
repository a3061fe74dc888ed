package cargo

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

func TestOnlyCratesAreTakenFromRustcsErrors(t *testing.T) {
	if _, err := exec.LookPath("rustc"); err != nil {
		t.Skip("rustc is not installed")
	}
	const manifest = "[package]\nname = 'my-app'\n[dev-dependencies]\nlocal-lib = { path = 'lib' }\n"
	for code, want := range map[string]string{
		`use rand::Rng; use ::bytes::{Buf, Bytes}; use itertools::*; use num as n; use time::OffsetDateTime; use serde_json;
		#[derive(serde::Serialize)] struct A;
		#[tokio::main] async fn main() { anyhow::bail!("x") }`: "anyhow bytes itertools num rand serde serde_json time tokio",

		`extern crate libc;
		fn main() { println!("{}", itoa::Buffer::new()); ::ryu::f(); chrono::Duration::days(1); }`: "chrono itoa libc ryu",

		`#[macro_use] extern crate lazy_static; fn main() {}`: "lazy_static",

		`use io::Read; use util::f; use my_app::g; use local_lib::h; use forgotten::i; use Colour::*; use time::Instant;
		mod utils { pub fn f() {} use other::g; } mod other { pub fn g() {} } fn main() {}`: "",

		`mod utils { pub fn f() {} }
		fn main() { utls::f(); mem::swap(); u63::MAX; Absent::new(); common::f(); time::Instant::now(); iter::once(1);
		let a: u8 = "unlinked crate ` + "`text`" + `"; /* comment::f() */ }`: "",
	} {
		rustc := exec.Command("rustc", "--edition=2021", "--emit=metadata", "--out-dir", t.TempDir(), "-")
		rustc.Stdin = strings.NewReader(code)
		output, err := rustc.CombinedOutput()
		files := []sandbox.File{{Path: "main.rs", Data: []byte(code)}, {Path: "forgotten/mod.rs"}, {Path: manifestFile, Data: []byte(manifest)}}
		got := Ecosystem{}.MissingImports(packages.Need{Program: &toolchain.Program{Files: files}}, string(output))
		if err == nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %q, want %q, from:\n%s", got, want, output)
		}
	}
}
