package maven

import (
	"slices"
	"strings"
)

// An artifact is one file of a repository.
type artifact struct {
	// Name is GROUP:ARTIFACT.
	Name, Version string
	Classifier    string `json:",omitempty"`
	Extension     string
}

func pomOf(name, version string) artifact {
	return artifact{Name: name, Version: version, Extension: "pom"}
}

// extensions are those that builds ask for. They are listed because a free one could carry data out.
var extensions = strings.Fields("jar pom module war ear rar aar klib zip tar.gz tar.bz2 tgz exe so dll dylib xml json yaml " +
	"properties signature hpi nar")

func (a artifact) valid() bool {
	return isName(a.Name) && isRelease(a.Version) && slices.Contains(extensions, a.Extension) &&
		(a.Classifier == "" || grammar().word.MatchString(a.Classifier))
}

func (a artifact) String() string {
	return strings.TrimSuffix(a.Name+":"+a.Version+":"+a.Classifier, ":")
}

// file is its name in a repository.
func (a artifact) file() string {
	_, id, _ := strings.Cut(a.Name, ":")
	return strings.TrimSuffix(id+"-"+a.Version+"-"+a.Classifier, "-") + "." + a.Extension
}

func (a artifact) path() string { return folderOf(a.Name) + "/" + a.Version + "/" + a.file() }

func folderOf(name string) string {
	group, id, _ := strings.Cut(name, ":")
	return strings.ReplaceAll(group, ".", "/") + "/" + id
}

// nameOf undoes folderOf.
func nameOf(folders []string) (name string, ok bool) {
	if len(folders) < 2 {
		return "", false
	}
	last := len(folders) - 1
	name = strings.Join(folders[:last], ".") + ":" + folders[last]
	return name, isName(name) && folderOf(name) == strings.Join(folders, "/")
}

// artifactAt undoes artifact.path.
func artifactAt(path string) (a artifact, ok bool) {
	parts := strings.Split(path, "/")
	if len(parts) < 4 {
		return a, false
	}
	folders, file := parts[:len(parts)-2], parts[len(parts)-1]
	a.Name, ok = nameOf(folders)
	a.Version = parts[len(parts)-2]
	rest := strings.TrimPrefix(file, folders[len(folders)-1]+"-"+a.Version)
	for _, extension := range extensions {
		if classifier, found := strings.CutSuffix(rest, "."+extension); found {
			a.Classifier, a.Extension = strings.TrimPrefix(classifier, "-"), extension
		}
	}
	return a, ok && a.valid() && a.path() == path
}
