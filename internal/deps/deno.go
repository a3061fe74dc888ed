package deps

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/call"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/registry"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// deno fills a DENO_DIR. Programs run with --cached-only and no settings, so the
// folder is made to look as if the public registries had just the installed versions.
type deno struct{}

const npmFolder = "npm/registry.npmjs.org"

// lock gives the specs to fetch. An import with no version takes the declared one, or the session's.
func (deno) lock(j *job, specs []spec) (string, error) {
	specs = slices.Clone(specs)
	for i, s := range specs {
		if at := slices.IndexFunc(specs, func(o spec) bool { return o.id() == s.id() && o.Origin == declared && o.Version != "" }); s.Version == "" && at >= 0 {
			s.Version = specs[at].Version
		}
		// A program may import two versions of a package, but declare only one.
		if version, err := j.pinnedVersion(s); err == nil {
			s.Version = version
		} else if s.Origin == declared {
			return "", err
		}
		specs[i] = s
	}
	return string(encode(canonical(specs))), nil
}

func (deno) install(j *job, lock, dir string) (contents, error) {
	var specs []spec
	if err := json.Unmarshal([]byte(lock), &specs); err != nil {
		return contents{}, err
	}
	certificate, err := j.gateway.Certificate()
	if err != nil {
		return contents{}, err
	}
	// "deno install" fetches all that a named package exports, and "deno cache" what an import needs.
	whole, imports := map[string]string{}, []string{}
	for i, s := range specs {
		switch specifier := s.Kind + ":" + s.String(); {
		case s.Kind == kindURL:
			imports = append(imports, s.Name)
		case s.Kind == kindNPM, s.Origin == declared:
			whole[fmt.Sprint("package", i)] = specifier
		default:
			imports = append(imports, specifier)
		}
	}
	call.Report(j.ctx, "Installing %s", brief(specs))
	config := map[string]any{"imports": whole, "lock": false, "nodeModulesDir": "none", "minimumDependencyAge": 0}
	if newest, _ := j.settings.DenoCutoff(); !newest.IsZero() {
		config["minimumDependencyAge"] = map[string]any{"age": newest.UTC().Format(time.RFC3339), "exclude": j.settings.DenoExempt()}
	}
	b := bench{
		target: dir, online: true,
		files: []sandbox.File{{Path: "gateway.pem", Data: certificate}, {Path: "deno.json", Data: encode(config)}},
		env: []string{
			"DENO_DIR=" + j.Backend.Path(dir), "DENO_CERT=gateway.pem", "DENO_NO_UPDATE_CHECK=1", "DENO_NO_PROMPT=1",
			"NPM_CONFIG_REGISTRY=" + registry.NPMAddress, "JSR_URL=" + registry.JSRAddress,
		},
	}
	err = j.step(b, func(w *workshop) (err error) {
		// The gateway decides which hosts serve imports.
		if len(whole) > 0 {
			_, err = w.run("", j.Tool(), "install", "--allow-import")
		}
		if len(imports) > 0 && err == nil {
			_, err = w.run("", append([]string{j.Tool(), "cache", "--allow-import"}, imports...)...)
		}
		return err
	})
	if err != nil {
		return contents{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return contents{}, err
	}
	defer root.Close()
	c := contents{Packages: map[string]string{}}
	if err := errors.Join(settleNPM(root, &c), settleJSR(root, &c), dropDatabases(root)); err != nil {
		return c, err
	}
	for _, s := range specs {
		folder := path.Join(npmFolder, s.Name, c.Packages[s.Name])
		if s.Kind == kindNPM && needsBuild(root, folder) {
			return c, errNeedsBuild(s.Name)
		}
	}
	return c, nil
}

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

func settleNPM(root *os.Root, c *contents) error {
	if moved, err := move(root, "npm/npm.sandpit.invalid", npmFolder); !moved || err != nil {
		return err
	}
	plain, _ := fs.Glob(root.FS(), npmFolder+"/[^@]*/registry.json")
	scoped, _ := fs.Glob(root.FS(), npmFolder+"/@*/*/registry.json")
	for _, file := range append(plain, scoped...) {
		dir := path.Dir(file)
		name, newest, err := narrow(root, file, func(version string) bool {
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

func settleJSR(root *os.Root, c *contents) error {
	const folder = "remote/https/jsr.io"
	if moved, err := move(root, "remote/http/jsr.sandpit.invalid", folder); !moved || err != nil {
		return err
	}
	files, _ := fs.Glob(root.FS(), folder+"/*")
	paths := map[string]string{}
	for _, file := range files {
		data, err := safefs.ReadFile(root.Name(), file, maxTool)
		if err != nil {
			return err
		}
		var metadata struct{ URL string }
		_, trailer := cutTrailer(data)
		if json.Unmarshal(bytes.TrimPrefix(trailer, []byte(trailerMark)), &metadata) == nil {
			paths[strings.TrimPrefix(metadata.URL, registry.JSRAddress)] = file
		}
	}
	for _, address := range slices.Sorted(maps.Keys(paths)) {
		name, ok := strings.CutSuffix(address, "/meta.json")
		if !ok || strings.Count(name, "/") != 1 {
			continue
		}
		_, newest, err := narrow(root, paths[address], func(version string) bool { return paths[name+"/"+version+"_meta.json"] != "" })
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

// narrow rewrites a package's cached listing to hold only the installed versions.
func narrow(root *os.Root, file string, installed func(version string) bool) (name, newest string, err error) {
	data, err := safefs.ReadFile(root.Name(), file, maxTool)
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
	newest = slices.MaxFunc(slices.Collect(maps.Keys(known.Versions)), compareVersions)
	// The versions have passed the user's cutoff. A program's Deno would judge their dates by its default one.
	delete(listing, "time")
	for _, fields := range known.Versions {
		delete(fields, "createdAt")
	}
	listing["versions"] = encode(known.Versions)
	if known.Tags != nil {
		known.Tags["latest"] = newest
		listing["dist-tags"] = encode(known.Tags)
	} else {
		listing["latest"] = encode(newest)
	}
	return known.Name, newest, save(root.Name(), file, append(encode(listing), trailer...))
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

func (deno) expose(e *Environment, rt *language.Runtime, p *part) error {
	e.Env = append(e.Env, "DENO_DIR="+p.inside(rt))
	return nil
}
