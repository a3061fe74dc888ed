package pypi

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	// standInFolder is the index that uv resolves against, beside the one that it installs from.
	standInFolder = "sources"
	// standInTag fits every Python 3 and ranks below all other tags, so uv takes a release's real wheel if one fits.
	standInTag = "py30-none-any"
)

// A sourceRelease is a release with its source archive.
type sourceRelease struct {
	project, version string
	file             indexFile
}

func (r sourceRelease) String() string { return r.project + " " + r.version }

func releaseID(project, version string) string { return project + "==" + plainVersion(version) }

// standIns offer source archives to uv's resolver as wheels that hold only metadata. Given the
// archives themselves, uv would run their code to get that, in a step that has the network.
type standIns struct {
	// offers says whether a project's source archives are on offer.
	offers func(project string) bool
	pins   map[string]versionPin
	// metadata has the headers of the releases that have been built, by releaseID. The others seem to need nothing.
	metadata map[string]string
	// read holds each sourceRelease whose stand-in uv has opened, by releaseID. Those have no wheel that fits.
	read sync.Map
}

// releases gives a source archive for each of a project's versions that has one, by the name of its stand-in.
func (s *standIns) releases(project string, files []indexFile) map[string]sourceRelease {
	releases := map[string]sourceRelease{}
	if !s.offers(project) {
		return releases
	}
	for _, file := range files {
		version := file.sourceVersion(project)
		name := fmt.Sprintf("%s-%s-%s.whl", strings.ReplaceAll(project, "-", "_"), version, standInTag)
		if _, have := releases[name]; version != "" && (!have || s.pins[project].hasHash(file)) {
			releases[name] = sourceRelease{project, version, file}
		}
	}
	return releases
}

// list gives a project's files with the stand-ins added.
func (s *standIns) list(project string, files []indexFile) []indexFile {
	pin, listed := s.pins[project], slices.Clone(files)
	for name, release := range s.releases(project, files) {
		if pin.hasHash(release.file) {
			// As for pip, a wheel that the hashes leave out gives way to an archive that they list.
			listed = slices.DeleteFunc(listed, func(f indexFile) bool {
				_, version := f.release()
				return f.Hashes["sha256"] != "" && !pin.hasHash(f) && plainVersion(version) == plainVersion(release.version)
			})
		}
		standIn := release.file
		standIn.Name, standIn.URL, standIn.Metadata = name, "/"+standInFolder+"/"+project+"/"+url.PathEscape(name), true
		listed = append(listed, standIn)
	}
	return listed
}

// serve answers for a stand-in or its metadata.
func (s *standIns) serve(w http.ResponseWriter, r *http.Request, project, name string, files []indexFile) error {
	name, onlyMetadata := strings.CutSuffix(name, ".metadata")
	release, ok := s.releases(project, files)[name]
	if !ok {
		return gateway.ErrNotFound
	}
	id := releaseID(project, release.version)
	s.read.Store(id, release)
	content := fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s", project, release.version, s.metadata[id])
	if !onlyMetadata {
		var wheel bytes.Buffer
		archive := zip.NewWriter(&wheel)
		file, err := archive.Create(strings.TrimSuffix(name, "-"+standInTag+".whl") + ".dist-info/METADATA")
		if err == nil {
			_, err = io.Copy(file, bytes.NewReader(content))
		}
		if err := errors.Join(err, archive.Close()); err != nil {
			return err
		}
		content = wheel.Bytes()
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	return nil
}

// chosen gives the releases of a lock that must be built.
func (s *standIns) chosen(lock string) (releases []sourceRelease) {
	for line := range strings.Lines(lock) {
		if release, ok := s.read.Load(releaseID(lockedRelease(line))); ok {
			releases = append(releases, release.(sourceRelease))
		}
	}
	return releases
}

// sourceVersion gives the version of a source archive of the project's, and "" for another file.
// Old archives have dashes in both the name and the version.
func (f indexFile) sourceVersion(project string) string {
	for _, suffix := range sourceSuffixes {
		stem, ok := strings.CutSuffix(f.Name, suffix)
		for at := 0; ok && at < min(len(stem), 2*len(project)+1); at++ {
			if stem[at] == '-' && normalize(stem[:at]) == project {
				return normalVersion(stem[at+1:])
			}
		}
	}
	return ""
}
