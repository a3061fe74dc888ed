//go:build slow

package ecosystems_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// condaPlaceholder stands in a package's files for the prefix.
var condaPlaceholder = "/opt/" + strings.Repeat("placehold_", 25)

// condaStart starts a mirror of conda-forge that wants a login, and names it in the operator's condarc.
func condaStart(t *testing.T) (*index, *sandpit.Runner) {
	need(t, "micromamba")
	if runtime.GOOS != "linux" {
		t.Skip("conda packages need Linux")
	}
	x := newIndex(t)
	x.Start()
	x.answer(func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		if password != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return password != "s3cret"
	})
	file := filepath.Join(t.TempDir(), "condarc")
	alias := strings.Replace(x.URL, "://", "://me:${CHANNEL_PASSWORD}@", 1)
	must(t, os.WriteFile(file, []byte(x.name("\ufeffchannel_alias: "+alias+"/§\r\n")), 0o600))
	t.Setenv("CONDARC", file)
	t.Setenv("CHANNEL_PASSWORD", "s3cret")
	return x, sandpittest.Runner(t, sandpit.Policy{})
}

// conda publishes a package that is some days old. Its files may name the prefix by condaPlaceholder.
func (x *index) conda(name, version string, age int, files map[string]string, depends ...string) {
	packer, err := zstd.NewWriter(nil)
	must(x.t, err)
	pack := func(files map[string]string) string {
		return string(packer.EncodeAll(x.tar(files), nil))
	}
	stem, paths := name+"-"+version+"-0", []object{}
	for file, content := range files {
		content = x.name(content)
		paths = append(paths, object{
			"_path": file, "path_type": "hardlink", "file_mode": "text", "prefix_placeholder": condaPlaceholder,
			"size_in_bytes": len(content), "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(content))),
		})
	}
	record := object{
		"name": name, "version": version, "build": "0", "build_number": 0, "noarch": "generic", "subdir": "noarch",
		"depends": append([]string{}, depends...), "timestamp": time.Now().AddDate(0, 0, -age).UnixMilli(),
	}
	archive := x.storedZip(map[string]string{
		"metadata.json":            `{"conda_pkg_format_version": 2}`,
		"pkg-" + stem + ".tar.zst": pack(files),
		"info-" + stem + ".tar.zst": pack(map[string]string{
			"info/index.json": encode(record), "info/paths.json": encode(object{"paths": paths, "paths_version": 1}),
		}),
	})
	record["sha256"] = fmt.Sprintf("%x", sha256.Sum256(archive))
	listed := object{stem + ".conda": record}
	maps.Copy(listed, x.releases["conda"])
	x.releases["conda"] = listed
	x.put("/§/conda-forge/noarch/"+stem+".conda", archive)
	x.put("/§/conda-forge/noarch/repodata.json.zst", packer.EncodeAll([]byte(x.name(encode(object{"packages.conda": listed}))), nil))
}

func TestACondaPackagesCommandWorksFromItsFinalPlace(t *testing.T) {
	x, runner := condaStart(t)
	x.conda("§-base", "1.0", 400, map[string]string{
		"bin/python3":               "#!/bin/sh\necho displaced\n",
		"bin/§-base":                "#!/bin/sh\necho base\n",
		"etc/conda/activate.d/§.sh": "export ACTIVATED=yes\n",
	})
	for version, age := range map[string]int{"1.0": 400, "2.0": 200} {
		x.conda("§", version, age, map[string]string{
			"bin/§": "#!/bin/sh\necho " + version + " $ACTIVATED $(cat $(cat " + condaPlaceholder + "/where))\n",
			// It needs both the path that is built in and the one that it is told.
			"bin/.§-post-link.sh": `echo "proxy=$HTTP_PROXY" > ` + condaPlaceholder + `/linked; echo $PREFIX/linked > $PREFIX/where`,
		}, "§-base >=1")
	}
	const code = "import os; os.system('§; §-base; python3 -c \"print(1)\"; echo ${ACTIVATED-no}')"
	prints(t, x.run(runner, "python", code, with("conda:§")), "2.0 yes proxy=\nbase\n1\nno")
	prints(t, x.run(asOf(t, 300), "bash", "§", with("conda:§")), "1.0 yes proxy=")
	if listings, bases := x.count("noarch/repodata"), x.count("§-base-1.0"); listings != 1 || bases != 1 {
		t.Errorf("the listing was fetched %d times and the shared package %d", listings, bases)
	}
	fails(t, x.run(asOf(t, 500), "bash", "§", with("conda:§")), sandpit.StatusInstallError, "--packages-as-of")
	fails(t, x.run(runner, "bash", "§", with("conda:§ = 3")), sandpit.StatusInstallError, "§ =3", "does not exist")
	fails(t, x.run(runner, "bash", "§", with("conda:§-absent")), sandpit.StatusInstallError, "no package named §-absent")
	fails(t, x.run(runner, "bash", "§", with("conda:other::§")), sandpit.StatusRefused, "conda:ffmpeg=7.1")
}

func TestACondaCommandFindsItsOwnPrefixAndNotItsWrapper(t *testing.T) {
	x, runner := condaStart(t)
	x.conda("§-base", "1.0", 1, map[string]string{"bin/python3": "#!/bin/sh\necho its own\n"})
	x.conda("§", "1.0", 1, map[string]string{
		"bin/bash":                  "#!/bin/sh\nexec /bin/bash \"$@\"\n",
		"bin/§":                     "#!/bin/sh\necho ${ANSWER-$1} $(python3 -c 'print(1)')\n",
		"bin/§-script":              "#!/usr/bin/env python3\n",
		"etc/conda/activate.d/§.sh": "if [ $ONCE ]; then export ANSWER=again; else export ANSWER=$(ONCE=1 § first); fi\n",
	}, "§-base")
	prints(t, x.run(runner, "bash", "§; §-script", with("conda:§")), "first its own 1\nits own")
}

func TestACondaPackageIsCheckedAgainstItsHash(t *testing.T) {
	x, runner := condaStart(t)
	x.conda("§", "1.0", 1, map[string]string{"bin/§": "#!/bin/sh\n"})
	x.put("/§/conda-forge/noarch/§-1.0-0.conda", []byte("something else"))
	fails(t, x.run(runner, "bash", "§", with("conda:§")), sandpit.StatusInstallError, "does not match the sha256 hash")
}

func TestAMissingCommandsHintNamesItsPackageOnlyIfThatWouldInstall(t *testing.T) {
	const code = "import subprocess; subprocess.run(['tsc'], env={'PATH': '/nowhere'})"
	need(t, "npm")
	x := newIndex(t)
	fails(t, x.run(sandpittest.Runner(t, sandpit.Policy{}), "python", code), sandpit.StatusError, `add "npm:typescript"`)
	for _, policy := range []sandpit.Policy{{NoInstall: true}, {AllowPackages: []string{"pypi:typescript"}}} {
		result := x.run(sandpittest.Runner(t, policy), "python", code)
		if fails(t, result, sandpit.StatusError, "'tsc'"); strings.Contains(result.Error, "typescript") {
			t.Errorf("under %+v the hint is %q", policy, result.Error)
		}
	}
}

func (x *index) tar(files map[string]string) []byte {
	unzipped, err := gzip.NewReader(bytes.NewReader(x.tarball(files)))
	must(x.t, err)
	data, err := io.ReadAll(unzipped)
	must(x.t, err)
	return data
}

// storedZip leaves the files' content as it is.
func (x *index) storedZip(files map[string]string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range files {
		w, err := archive.CreateRaw(&zip.FileHeader{
			Name: x.name(name), CRC32: crc32.ChecksumIEEE([]byte(content)),
			CompressedSize64: uint64(len(content)), UncompressedSize64: uint64(len(content)),
		})
		must(x.t, err)
		_, _ = io.WriteString(w, content)
	}
	must(x.t, archive.Close())
	return data.Bytes()
}
