package pypi

import (
	"testing"
)

func TestASourceArchivesVersionIsReadAsUVPrintsIt(t *testing.T) {
	for name, want := range map[string]string{
		"My.Lib-1.0.tar.gz": "1.0", "my-lib-2013b.zip": "2013b0", "my_lib-1.02-beta.3.tar.bz2": "1.2b3", "my-lib-1.0-1.tgz": "1.0.post1",
		"my-lib-1!2c1.dev+A_b.tar.gz": "1!2rc1.dev0+a.b", "my-lib-extra-1.0.tar.gz": "", "my-lib-1.0.linux-x86_64.tar.gz": "",
		"my_lib-1.0-py3-none-any.whl": "",
	} {
		if got := (indexFile{Name: name}).sourceVersion("my-lib"); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
