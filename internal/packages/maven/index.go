package maven

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	gatewayHost    = "maven" + gateway.Domain
	gatewayAddress = "http://" + gatewayHost + "/"
)

func (Ecosystem) Routes(q packages.Query, _ packages.Options) ([]gateway.Route, error) {
	s := q.Settings.(*settings)
	newServer := func(c *gateway.Client) gateway.Server { return &server{Client: c, settings: s} }
	return []gateway.Route{{Kind: Kind.Name, Host: gatewayHost, Settings: &s.Settings, New: newServer}}, nil
}

// A server serves the operator's repositories as one.
type server struct {
	*gateway.Client
	*settings
	pages gateway.Memo[gateway.Page]
	dates gateway.Memo[time.Time]
}

func serverOf(in *packages.Install) (*server, error) {
	s, err := in.Gateway.Server(Kind.Name)
	if err != nil {
		return nil, err
	}
	return s.(*server), nil
}

// Serve gives an install's resolver POMs and lists of versions. It gives no jar, so that step has no code to run.
func (m *server) Serve(w http.ResponseWriter, r *http.Request) (err error) {
	var body []byte
	path := r.URL.Path[1:]
	if name, ok := listingAt(path); ok {
		body, err = m.listing(r.Context(), name)
	} else if a, ok := artifactAt(path); ok && a.Extension == "pom" {
		body, err = m.readPOM(r.Context(), a)
	} else {
		err = gateway.ErrNotFound
	}
	if err == nil {
		_, _ = w.Write(body)
	}
	return err
}

func (m *server) page(ctx context.Context, source gateway.Index, path string) (gateway.Page, error) {
	address := source.JoinPath(path)
	return m.pages.Get(ctx, address.String(), func() (gateway.Page, error) {
		page, err := m.Read(ctx, address, "*/*")
		m.pages.Charge(page)
		return page, err
	})
}

// modified gives ErrNotFound for a file that a repository lacks, and zero if it tells no date.
func (m *server) modified(ctx context.Context, source gateway.Index, a artifact) (time.Time, error) {
	address := source.JoinPath(a.path())
	return m.dates.Get(ctx, address.String(), func() (time.Time, error) { return m.Modified(ctx, address) })
}

// locate finds an artifact in the first repository that has it, and applies the age rules.
func (m *server) locate(ctx context.Context, a artifact) (gateway.File, error) {
	for _, source := range m.Sources {
		file := gateway.File{URL: source.JoinPath(a.path())}
		digest, err := m.checksum(ctx, source, a.path()+".sha1", sha1.Size)
		if err == nil {
			file.Algorithm, file.Digest = "sha1", digest
		} else if errors.Is(err, gateway.ErrNotFound) {
			// Maven takes a file that has no checksum.
			_, err = m.modified(ctx, source, a)
		}
		if err == nil {
			err = m.admit(ctx, source, a)
		}
		if !errors.Is(err, gateway.ErrNotFound) {
			return file, err
		}
	}
	return gateway.File{}, gateway.ErrNotFound
}

// checksum reads a digest of size bytes. The older tools wrote a file's name before or after it.
func (m *server) checksum(ctx context.Context, source gateway.Index, path string, size int) (string, error) {
	page, err := m.page(ctx, source, path)
	if err != nil {
		return "", err
	}
	for word := range strings.FieldsSeq(string(page.Body)) {
		if digest, err := hex.DecodeString(word); err == nil && len(digest) == size {
			return strings.ToLower(word), nil
		}
	}
	return "", page.Malformed()
}

// errTooNew marks the refusal of a file whose date is known.
var errTooNew = errors.New("was published too late")

// admit gives a Refusal for an artifact that the age rules keep out.
func (m *server) admit(ctx context.Context, source gateway.Index, a artifact) error {
	cutoff := gateway.Strictest(m.Ages, a.Name, source)
	if cutoff.Off() {
		return nil
	}
	switch date, err := m.modified(ctx, source, a); {
	case err != nil || cutoff.Admits(date):
		return err
	case date.IsZero():
		return gateway.Refusal(cutoff.Explain(a.Name, true))
	default:
		m.Withhold(a.Name, cutoff.Explain(a.Name, false))
		return fmt.Errorf("%s %w: %w", a, errTooNew, gateway.Refusal(cutoff.Explain(a.Name, false)))
	}
}

// readPOM gives a POM that matches its checksum.
func (m *server) readPOM(ctx context.Context, a artifact) ([]byte, error) {
	file, err := m.locate(ctx, a)
	if err != nil {
		return nil, err
	}
	page, err := m.page(ctx, gateway.Index{URL: file.URL}, "")
	if err == nil && file.Digest != "" && fmt.Sprintf("%x", sha1.Sum(page.Body)) != file.Digest {
		err = &gateway.Fault{Host: gateway.Index{URL: file.URL}.Label(), Reason: a.file() + " does not match its checksum"}
	}
	return page.Body, err
}

// model reads a published POM.
func (m *server) model(ctx context.Context, name, version string) (p wholePOM, err error) {
	a := pomOf(name, version)
	if !a.valid() {
		return p, gateway.ErrNotFound
	}
	data, err := m.readPOM(ctx, a)
	if err == nil {
		// Maven forgives more than this parser, and what was read before the fault still holds.
		_ = decodeXML(data, &p)
	}
	return p, err
}

// Published gives no date, since no artifact is inferred.
func (*server) Published(context.Context, string, time.Time) (time.Time, error) {
	return time.Time{}, nil
}
