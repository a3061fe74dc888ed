package deno

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/npm"
	"github.com/sandpit/sandpit/internal/safefs"
)

const npmFolder = "npm/registry.npmjs.org"

// move gives a folder that was filled through the gateway the public registry's name. It is false if there is none.
func move(root *os.Root, from, to string) (bool, error) {
	if _, err := root.Lstat(from); err != nil {
		return false, nil
	}
	err := root.MkdirAll(to, 0o755)
	entries, _ := fs.ReadDir(root.FS(), from)
	for _, entry := range entries {
		err = errors.Join(err, root.Rename(from+"/"+entry.Name(), to+"/"+entry.Name()))
	}
	return true, errors.Join(err, root.Remove(from))
}

func rehomeNPM(root *os.Root, c *packages.Contents) error {
	if moved, err := move(root, "npm/"+npm.Host, npmFolder); !moved || err != nil {
		return err
	}
	plain, _ := fs.Glob(root.FS(), npmFolder+"/[^@]*/registry.json")
	scoped, _ := fs.Glob(root.FS(), npmFolder+"/@*/*/registry.json")
	for _, file := range append(plain, scoped...) {
		dir := path.Dir(file)
		name, newest, err := trimListing(root, file, func(version string) bool {
			_, err := root.Lstat(dir + "/" + version)
			return err == nil
		})
		if err != nil {
			return err
		}
		if newest != "" {
			c.Packages[name] = newest
		}
	}
	return nil
}

func rehomeJSR(root *os.Root, c *packages.Contents) error {
	const folder = "remote/https/jsr.io"
	if moved, err := move(root, "remote/http/"+jsrHost, folder); !moved || err != nil {
		return err
	}
	files, _ := fs.Glob(root.FS(), folder+"/*")
	paths := map[string]string{}
	for _, file := range files {
		data, err := safefs.ReadFile(root.Name(), file, packages.MaxToolSize)
		if err != nil {
			return err
		}
		var metadata struct{ URL string }
		_, trailer := cutTrailer(data)
		if json.Unmarshal(bytes.TrimPrefix(trailer, []byte(trailerMark)), &metadata) == nil {
			paths[strings.TrimPrefix(metadata.URL, jsrAddress)] = file
		}
	}
	for _, address := range slices.Sorted(maps.Keys(paths)) {
		name, ok := strings.CutSuffix(address, "/meta.json")
		if !ok || strings.Count(name, "/") != 1 {
			continue
		}
		installed := func(version string) bool { return paths[name+"/"+version+"_meta.json"] != "" }
		_, newest, err := trimListing(root, paths[address], installed)
		if err != nil {
			return err
		}
		c.Packages["jsr:"+name] = newest
	}
	return nil
}

// trailerMark starts the last line of a file in Deno's cache of remote modules.
const trailerMark = "\n// denoCacheMetadata="

func cutTrailer(data []byte) (body, trailer []byte) {
	if at := bytes.LastIndex(data, []byte(trailerMark)); at >= 0 {
		return data[:at], data[at:]
	}
	return data, nil
}

// trimListing rewrites a package's cached listing to hold only the installed versions.
func trimListing(root *os.Root, file string, installed func(version string) bool) (name, newest string, err error) {
	data, err := safefs.ReadFile(root.Name(), file, packages.MaxToolSize)
	if err != nil {
		return "", "", err
	}
	body, trailer := cutTrailer(data)
	var listing map[string]json.RawMessage
	var known struct {
		Name     string
		Versions map[string]map[string]json.RawMessage
		Tags     map[string]string `json:"dist-tags"`
	}
	if err := errors.Join(json.Unmarshal(body, &listing), json.Unmarshal(body, &known)); err != nil {
		return "", "", err
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(known.Versions)), installed) {
		// It is for another system, and Deno still resolves it.
		return known.Name, "", nil
	}
	maps.DeleteFunc(known.Versions, func(version string, _ map[string]json.RawMessage) bool { return !installed(version) })
	newest = slices.MaxFunc(slices.Collect(maps.Keys(known.Versions)), packages.CompareVersions)
	// The versions have passed the user's cutoff. A program's Deno would judge their dates by its default one.
	delete(listing, "time")
	for _, fields := range known.Versions {
		delete(fields, "createdAt")
	}
	listing["versions"] = packages.Encode(known.Versions)
	if known.Tags != nil {
		known.Tags["latest"] = newest
		listing["dist-tags"] = packages.Encode(known.Tags)
	} else {
		listing["latest"] = packages.Encode(newest)
	}
	return known.Name, newest, packages.Save(root.Name(), file, append(packages.Encode(listing), trailer...))
}

// dropDatabases removes all but the modules: each program's Deno keeps its own analyses.
func dropDatabases(root *os.Root) error {
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if name := entry.Name(); name != "npm" && name != "remote" {
			err = errors.Join(err, root.RemoveAll(name))
		}
	}
	return errors.Join(err, root.MkdirAll("npm", 0o755), root.MkdirAll("remote", 0o755))
}
