package sandbox

import (
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/wire"
)

// DataFolder is the working folder of some hosted interpreters.
const DataFolder = "/mnt/data"

// InputFolders are where programs written for hosted interpreters look for the request's files.
var InputFolders = []string{DataFolder, "/mnt/user-data/uploads"}

// TmpOutputs is the one of the OutputFolders that a program could make for itself anywhere.
const TmpOutputs = "/tmp/outputs"

// OutputFolders are where programs written for hosted interpreters save what is to be returned. Each
// is a folder of its own, and no link to the workspace, so that a file can be copied from one to the other.
var OutputFolders = []string{DataFolder, "/mnt/user-data/outputs", TmpOutputs}

// OutputMounts are the writable folders that hold those of the OutputFolders that /tmp does not.
var OutputMounts = []string{DataFolder, "/mnt/user-data"}

// CutOutputFolder returns the rest of a clean path that lies in one of the OutputFolders.
func CutOutputFolder(path string) (rest string, found bool) { return cutFolder(OutputFolders, path) }

// CutInputFolder is CutOutputFolder for the InputFolders.
func CutInputFolder(path string) (rest string, found bool) { return cutFolder(InputFolders, path) }

func cutFolder(folders []string, path string) (rest string, found bool) {
	for _, dir := range folders {
		if rest, found = strings.CutPrefix(path, dir+"/"); found {
			return rest, true
		}
	}
	return path, false
}

// WorkspaceName is the working folder of a tier with Traits.OwnRoot. A mount at, above or beneath DataFolder keeps that name.
func (s Spec) WorkspaceName(view View, inside func(host string) string) string {
	if s.WorkInData {
		var free Dirs
		if free.AddOutputs(view, inside); slices.Contains(free.Inputs, DataFolder) {
			return DataFolder
		}
	}
	return "/workspace"
}

// AddOutputs gives d the OutputFolders and InputFolders that no mount of the view covers, and that are not its Workspace.
// inside is Backend.Path. The tier must then make each of d.OutputMounts.
func (d *Dirs) AddOutputs(view View, inside func(host string) string) {
	var mounted []string
	for _, mount := range view.Mounts {
		mounted = append(mounted, inside(mount.Source)+"/", inside(mount.Real)+"/")
	}
	for _, dir := range OutputFolders {
		covers := func(mount string) bool { return strings.HasPrefix(dir+"/", mount) }
		if dir != d.Workspace && !slices.ContainsFunc(mounted, covers) {
			d.Outputs = append(d.Outputs, dir)
		}
	}
	for _, mount := range OutputMounts {
		if slices.ContainsFunc(d.Outputs, func(dir string) bool { return strings.HasPrefix(dir+"/", mount+"/") }) {
			d.OutputMounts = append(d.OutputMounts, mount)
		}
	}
	for _, dir := range InputFolders {
		// A copy must not land in a folder of the host's.
		overlaps := func(mount string) bool { return strings.HasPrefix(mount, dir+"/") || strings.HasPrefix(dir+"/", mount) }
		if slices.ContainsFunc(d.OutputMounts, func(mount string) bool { return strings.HasPrefix(dir+"/", mount+"/") }) &&
			!slices.ContainsFunc(mounted, overlaps) {
			d.Inputs = append(d.Inputs, dir)
		}
	}
}

// CopyInputs copies the workspace's files of those names to dir, one of Dirs.Inputs, as far as it can.
// With links in their place, writing /mnt/data/a would empty the a that is being read.
func (b *Box) CopyInputs(dir string, names []string) error {
	for _, name := range names {
		if err := b.putChunk(dir, name, wire.Chunk{Copy: true, Data: []byte(name)}); err != nil {
			return err
		}
	}
	return nil
}

// RemoveEmptyFolder does nothing to one that holds anything.
func (b *Box) RemoveEmptyFolder(dir string) error {
	return b.putChunk(dir, ".", wire.Chunk{Remove: true, Optional: true})
}

func (b *Box) putChunk(dir, rel string, chunk wire.Chunk) error {
	target, err := b.Dirs.locate(dir, rel)
	if err != nil {
		return err
	}
	b.putting.Lock()
	defer b.putting.Unlock()
	defer b.startReplyTimer().Stop()
	chunk.Path, chunk.Last = target.Name, true
	return b.sent(b.conn.Queue(wire.Put, uint32(target.Folder), chunk.Head(), chunk.Data))
}
