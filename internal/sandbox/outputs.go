package sandbox

import (
	"slices"
	"strings"
)

// InputFolder is the output folder in which programs also find the request's files.
const InputFolder = "/mnt/data"

// OutputFolders are where programs written for hosted interpreters save what is to be returned. Each
// is a folder of its own, and no link to the workspace, so that a file can be copied from one to the other.
var OutputFolders = []string{InputFolder, "/mnt/user-data/outputs", "/tmp/outputs"}

// OutputMounts are the writable folders that hold those of the OutputFolders that /tmp does not.
var OutputMounts = []string{InputFolder, "/mnt/user-data"}

// CutOutputFolder returns the rest of a clean path that lies in one of the OutputFolders.
func CutOutputFolder(path string) (rest string, found bool) {
	for _, dir := range OutputFolders {
		if rest, found = strings.CutPrefix(path, dir+"/"); found {
			return rest, true
		}
	}
	return path, false
}

// AddOutputs gives d the OutputFolders that no mount of the view covers. inside is Backend.Path.
// The tier must then make each of d.OutputMounts.
func (d *Dirs) AddOutputs(view View, inside func(host string) string) {
	var mounted []string
	for _, mount := range view.Mounts {
		mounted = append(mounted, inside(mount.Source)+"/", inside(mount.Real)+"/")
	}
	for _, dir := range OutputFolders {
		if !slices.ContainsFunc(mounted, func(mount string) bool { return strings.HasPrefix(dir+"/", mount) }) {
			d.Outputs = append(d.Outputs, dir)
		}
	}
	for _, mount := range OutputMounts {
		if slices.ContainsFunc(d.Outputs, func(dir string) bool { return strings.HasPrefix(dir+"/", mount+"/") }) {
			d.OutputMounts = append(d.OutputMounts, mount)
		}
	}
	// An input's link must not land in a folder of the host's.
	d.linksInputs = slices.Contains(d.Outputs, InputFolder) &&
		!slices.ContainsFunc(mounted, func(mount string) bool { return strings.HasPrefix(mount, InputFolder+"/") })
}

// LinkInputs shows files that were put in the workspace in the InputFolder too, where the sandbox has that to itself.
// The links are symbolic: hard ones cannot cross a container's mounts, and make gzip refuse a file.
func (b *Box) LinkInputs(files []File) error {
	if !b.Dirs.linksInputs || len(files) == 0 {
		return nil
	}
	links := make([]File, len(files))
	for i, file := range files {
		links[i] = File{Path: file.Path, Data: []byte(b.Dirs.Workspace + "/" + file.Path), Link: true}
	}
	return b.Put(InputFolder, links)
}
