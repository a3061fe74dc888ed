package engine

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// wantsGateway says whether the program gets the package gateway. The names that it asks for could
// carry what it has read, so a library that it imports gets no way out unless its own code names a package manager.
func (r *Run) wantsGateway() bool {
	job := &r.job
	tier := r.prepared.runtime.Backend.Traits()
	switch {
	case job.Options.NoPackages, job.Policy.NoRunInstall, job.Policy.NoInstall && !job.Policy.isOffline(tier):
		return false
	case slices.ContainsFunc(job.Policy.Env, namesProxy):
		// Package managers would send their requests for the gateway there.
		return false
	}
	// A script that has nothing but itself can start only what it names.
	alone := len(job.Program.Files) == 1 && len(job.Dependencies)+len(job.Policy.Mounts) == 0 && r.session == nil
	shell := job.Language.AllToolchains
	return shell && !alone || r.job.Policy.packages.NamesManager(job.Program.Code, shell)
}

func namesProxy(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	return name == "HTTP_PROXY" || name == "HTTPS_PROXY" || name == "ALL_PROXY"
}

// openGateway lets the program's package managers reach the indexes until r.visit ends, if it may do that.
func (r *Run) openGateway(ctx context.Context) (err error) {
	if r.visit = nil; !r.wantsGateway() {
		return nil
	}
	l := r.lease
	if r.session != nil {
		l = r.session.sandbox
	}
	if l.gateway == nil {
		var files []sandbox.File
		if l.gateway, files, err = r.job.Policy.packages.OpenRunGateway(ctx, r.runSite()); err != nil {
			return err
		}
		if err := r.putGatewayFiles(files); err != nil {
			return err
		}
	}
	r.visit = l.gateway.Begin()
	return nil
}

func (r *Run) runSite() packages.RunSite {
	policy, rt, contacts := r.job.Policy, r.prepared.runtime, r.lease.contacts
	tier := rt.Backend.Traits()
	site := packages.RunSite{Box: r.lease.box, OwnLoopback: tier.OwnNetwork && !policy.HostNetwork, Prefix: r.lease.venv.Prefix()}
	site.Online = policy.HostNetwork || policy.Egress.Public || !tier.Confines
	if policy.proxy != nil {
		site.Proxy = func(conn io.ReadWriteCloser) { policy.proxy.Serve(conn, contacts) }
	} else if !policy.isOffline(tier) {
		site.Proxy = connectDirectly
	}
	// A session's later calls ask too, and the first one's context would keep its request in memory.
	ctx := context.Background()
	finder, table := r.engine.placer.finder, r.engine.config.Table
	site.Toolchain = func(id string) *toolchain.Toolchain {
		if l, err := table.Lookup(id); err == nil && rt.Image == "" {
			if tc, err := finder.Find(ctx, l); err == nil {
				return tc
			}
		}
		return &toolchain.Toolchain{}
	}
	return site
}

// putGatewayFiles leaves out a file whose place is taken: by the operator's mount, or by a session's earlier call.
func (r *Run) putGatewayFiles(files []sandbox.File) error {
	box := r.lease.box
	links := sandbox.HomeLinks(r.job.Policy.Mounts, box.Dirs.Home, r.prepared.runtime.Backend.Path)
	var settings, commands []sandbox.File
	for _, file := range files {
		covers := func(link confine.Link) bool { return sandbox.Within(path.Join(box.Dirs.Home, file.Path), link.Path) }
		if file.Optional = true; file.Executable {
			commands = append(commands, file)
		} else if !slices.ContainsFunc(links, covers) {
			settings = append(settings, file)
		}
	}
	if err := box.Put(box.Dirs.Home, settings); err != nil {
		return err
	}
	if prefix := r.lease.venv.Prefix(); prefix != "" {
		return box.Put(prefix+"/bin", commands)
	}
	return nil
}

// connectDirectly serves a CONNECT for a program that has the host's network, and so could make the connection itself.
func connectDirectly(conn io.ReadWriteCloser) {
	defer conn.Close()
	client := bufio.NewReader(conn)
	request, err := http.ReadRequest(client)
	if err != nil {
		return
	}
	server, err := net.DialTimeout("tcp", request.Host, time.Minute)
	if err != nil {
		_, _ = io.WriteString(conn, "HTTP/1.1 502 Bad Gateway\r\n\r\n")
		return
	}
	defer server.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(conn, server)
}

// reportVisit adds what the program did with the gateway to its outcome.
func (r *Run) reportVisit(outcome *Outcome) {
	if r.visit == nil {
		return
	}
	failure := ""
	if outcome.Status != StatusOK {
		failure = r.output.Stdout.Tail(evidenceSize) + r.output.Stderr.Tail(evidenceSize)
	}
	report := r.visit.Report(failure)
	outcome.Installed = report.Fetched
	outcome.Notes = append(outcome.Notes, report.Notes...)
	outcome.Retry = outcome.Retry || report.HostFailed && outcome.Status != StatusOK
}

// union gives first, and then what only second has.
func union(first, second []string) []string {
	first = slices.Clip(first)
	for _, item := range second {
		if !slices.Contains(first, item) {
			first = append(first, item)
		}
	}
	return first
}
