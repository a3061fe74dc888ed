package gomod

import (
	"net/url"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// codeHosts keep each module under an owner's and a repository's name.
const codeHosts = "github.com gitlab.com bitbucket.org codeberg.org gitea.com git.sr.ht gitee.com"

// vanityDomains are those of widely used modules. None lets a stranger publish a page or read its log.
const vanityDomains = `
	golang.org google.golang.org cloud.google.com gopkg.in go.googlesource.com cel.dev gocloud.dev gvisor.dev
	go.uber.org go.opentelemetry.io go.opencensus.io go.etcd.io go.yaml.in go.mongodb.org go.starlark.net go.temporal.io
	go.elastic.co go.mau.fi go.augendre.info go-simpler.org go4.org 4d63.com
	k8s.io sigs.k8s.io helm.sh istio.io knative.dev oras.land cuelang.org cuelabs.dev tags.cncf.io
	honnef.co mvdan.cc rsc.io filippo.io c2sp.org dario.cat lukechampine.com nhooyr.io pgregory.net gotest.tools
	modernc.org gonum.org gorm.io entgo.io ariga.io xorm.io connectrpc.com buf.build charm.land fyne.io gioui.org
	tailscale.com storj.io code.gitea.io code.cloudfoundry.org dmitri.shuralyov.com howett.net resty.dev olympos.io
	launchpad.net bazil.org upspin.io layeh.com mellium.im zombiezen.com golang.zx2c4.com software.sslmate.com`

// PermitHost keeps a name from a host that the program chose: a proxy asks that host about a module that it does not know.
func (Ecosystem) PermitHost(name string, options packages.Options) error {
	host, _, _ := strings.Cut(name, "/")
	hosts := slices.Concat(strings.Fields(codeHosts+vanityDomains), options.ImportHosts)
	if gateway.Listed(hosts, &url.URL{Scheme: "https", Host: host}) {
		return nil
	}
	return packages.BadSpec("a running program may fetch Go modules only from well-known hosts, and %s is not one; "+
		"the operator can add --import-host %[1]s", host)
}

// couldBeModule spares the proxies the go command's guesses at a module that would be a whole code host or an owner there.
func couldBeModule(name string) bool {
	host, rest, _ := strings.Cut(name, "/")
	return strings.Contains(rest, "/") || !slices.Contains(strings.Fields(codeHosts), host)
}
