//go:build slow

package faults

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/sandpit/sandpit"
)

var usesPackage = sandpit.Request{Language: "javascript", Code: `console.log(require("only"))`}

// An index is an npm registry on loopback with one package, which exports "whole".
type index struct {
	downloads atomic.Int32
	// stall makes the next download stop halfway.
	stall atomic.Bool
	// answer, unless zero, is the status of every reply.
	answer atomic.Int32
}

func (s *fixture) newIndex() *index {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	for name, content := range map[string]string{"package.json": `{"name":"only","version":"1.0.0"}`, "index.js": `module.exports = "whole"`} {
		must(s.t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))}))
		_, _ = archive.Write([]byte(content))
	}
	must(s.t, errors.Join(archive.Close(), zipped.Close()))
	digest := sha512.Sum512(data.Bytes())

	x, routes := new(index), http.NewServeMux()
	routes.HandleFunc("/only", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"name":"only","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"only","version":"1.0.0",
			"dist":{"tarball":"http://%s/only.tgz","integrity":"sha512-%s"}}}}`, r.Host, base64.StdEncoding.EncodeToString(digest[:]))
	})
	routes.HandleFunc("/only.tgz", func(w http.ResponseWriter, r *http.Request) {
		stall := x.stall.Swap(false)
		_, _ = w.Write(data.Bytes()[:data.Len()/2])
		_ = http.NewResponseController(w).Flush()
		if x.downloads.Add(1); stall {
			<-r.Context().Done()
		}
		_, _ = w.Write(data.Bytes()[data.Len()/2:])
	})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := int(x.answer.Load()); status != 0 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(status)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	s.t.Cleanup(listener.Close)
	s.env = append(s.env, "npm_config_registry="+listener.URL)
	return x
}
