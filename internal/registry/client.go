package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	attempts      = 3
	firstBackoff  = 200 * time.Millisecond
	longestRetry  = 10 * time.Second
	answerTimeout = time.Minute
	// maxListing bounds one package's metadata. The largest on npm are near 100 MB.
	maxListing = 256 << 20
)

// A client reaches one ecosystem's indexes with the user's settings.
type client struct {
	settings
	secure, insecure *http.Transport
	// withheld holds, by package, why it has fewer versions than its index lists.
	withheld sync.Map
}

// certificateFiles looks into folders. As for npm, Node and uv, a file that is absent adds nothing.
func certificateFiles(names []string) (files []string) {
	for _, name := range names {
		name = expandHome(name)
		if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil || !info.IsDir() {
			files = append(files, name)
			continue
		}
		entries, _ := os.ReadDir(name)
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(name, entry.Name())); err == nil && info.Mode().IsRegular() {
				files = append(files, filepath.Join(name, entry.Name()))
			}
		}
	}
	return files
}

func newClient(s settings) (*client, error) {
	if s.netrc {
		if err := s.addNetrc(); err != nil {
			return nil, err
		}
	}
	config := &tls.Config{}
	if s.caFiles = certificateFiles(s.caFiles); len(s.caFiles) > 0 || s.caText != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, err
		}
		roots.AppendCertsFromPEM([]byte(s.caText))
		for _, file := range s.caFiles {
			data, err := os.ReadFile(file)
			if err != nil {
				return nil, fmt.Errorf("cannot read the certificates that the index settings name: %w", err)
			}
			roots.AppendCertsFromPEM(data)
		}
		config.RootCAs = roots
	}
	if s.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(expandHome(s.certFile), expandHome(s.keyFile))
		if err != nil {
			return nil, fmt.Errorf("cannot use the client certificate that the index settings name: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	proxies := httpproxy.FromEnvironment()
	if s.proxy != "" {
		proxies.HTTPProxy, proxies.HTTPSProxy = s.proxy, s.proxy
	} else if all := getenv("ALL_PROXY", "all_proxy"); proxies.HTTPSProxy == "" && all != "" {
		proxies.HTTPProxy, proxies.HTTPSProxy = all, all
	}
	proxies.HTTPProxy, proxies.HTTPSProxy = cmp.Or(s.httpProxy, proxies.HTTPProxy), cmp.Or(s.httpsProxy, proxies.HTTPSProxy)
	proxies.NoProxy += "," + s.noProxy
	proxy := proxies.ProxyFunc()
	c := &client{settings: s, secure: &http.Transport{
		Proxy:                 func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:           (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   15 * time.Second,
		ResponseHeaderTimeout: answerTimeout,
		ForceAttemptHTTP2:     true,
		MaxIdleConnsPerHost:   16,
	}}
	c.insecure = c.secure.Clone()
	c.insecure.TLSClientConfig.InsecureSkipVerify = true
	return c, nil
}

func (c *client) close() {
	c.secure.CloseIdleConnections()
	c.insecure.CloseIdleConnections()
}

// RoundTrip picks the credentials for each hop, so that no redirect carries them elsewhere.
func (c *client) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Del("Referer")
	r.Header.Set("User-Agent", cmp.Or(r.UserAgent(), "sandpit"))
	if header := c.authorization(r.URL); header != "" {
		r.Header.Set("Authorization", header)
	}
	if slices.ContainsFunc(c.unverified, func(host string) bool { return host == "*" || host == r.URL.Host || host == r.URL.Hostname() }) {
		return c.insecure.RoundTrip(r)
	}
	return c.secure.RoundTrip(r)
}

// do gives a successful response, ErrNotFound, a *Fault or ctx's error.
func (c *client) do(ctx context.Context, method string, u *url.URL, header http.Header) (*http.Response, error) {
	if u.Scheme == "file" {
		return openFile(u)
	} else if s := c.offline; s != "" {
		return nil, refuse("it is not in the cache, and %s forbids fetching it", s)
	}
	for attempt, wait := 1, firstBackoff; ; attempt, wait = attempt+1, wait*3 {
		request := (&http.Request{Method: method, URL: u, Header: header}).WithContext(ctx)
		response, err := (&http.Client{Transport: c}).Do(request)
		fault := &Fault{Host: u.Host}
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			fault.Reason = reason(err)
			var slow net.Error
			if errors.As(err, &slow) && slow.Timeout() {
				return nil, fault
			}
		case response.StatusCode/100 == 2:
			return response, nil
		default:
			response.Body.Close()
			fault.Status = response.StatusCode
			if fault.Status == http.StatusNotFound || fault.Status == http.StatusGone {
				return nil, ErrNotFound
			}
			if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
				wait = time.Duration(min(seconds, 3600)) * time.Second
			}
		}
		if attempt == attempts || wait > longestRetry || fault.Status != 0 && !retryable(fault.Status) {
			return nil, fault
		}
		select {
		case <-ctx.Done():
			return nil, fault
		case <-time.After(wait):
		}
	}
}

// reason leaves out the URL that net/http puts in its errors.
func reason(err error) string {
	var wrapper *url.Error
	if errors.As(err, &wrapper) {
		err = wrapper.Err
	}
	return err.Error()
}

// A page is a whole response.
type page struct {
	body []byte
	// url is where it came from after redirects, the base of its relative links.
	url  *url.URL
	json bool
}

func (c *client) read(ctx context.Context, u *url.URL, accept string) (page, error) {
	response, err := c.do(ctx, http.MethodGet, u, http.Header{"Accept": {accept}})
	if err != nil {
		return page{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxListing))
	if err != nil && ctx.Err() != nil {
		return page{}, context.Cause(ctx)
	} else if err != nil {
		return page{}, &Fault{Host: u.Host, Reason: reason(err)}
	}
	return page{body, response.Request.URL, strings.Contains(response.Header.Get("Content-Type"), "json")}, nil
}

// link resolves a link on the page. Only a local index may name local files.
func (p page) link(href string) (*url.URL, bool) {
	u, err := p.url.Parse(href)
	return u, err == nil && (u.Scheme == "https" || u.Scheme == "http" || u.Scheme == "file" && p.url.Scheme == "file")
}

func (p page) malformed() error {
	return &Fault{Host: p.url.Host, Reason: "its answer is not a package listing"}
}

// relay answers an installer's request with the file at u.
func (c *client) relay(w http.ResponseWriter, r *http.Request, u *url.URL) error {
	header := http.Header{"Accept-Encoding": {"identity"}}
	for _, name := range []string{"Range", "Accept"} {
		if values := r.Header[name]; values != nil {
			header[name] = values
		}
	}
	response, err := c.do(r.Context(), r.Method, u, header)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for _, name := range []string{"Content-Type", "Content-Length", "Content-Encoding", "Content-Range", "Accept-Ranges"} {
		if values := response.Header[name]; values != nil {
			w.Header()[name] = values
		}
	}
	return forward(w, response)
}

// relayListing is relay for metadata. An installer would blame the package for a page that is something else.
func (c *client) relayListing(w http.ResponseWriter, r *http.Request, u *url.URL, valid func([]byte) bool) error {
	page, err := c.listing(r.Context(), u, valid)
	if err == nil {
		if page.json {
			w.Header().Set("Content-Type", "application/json")
		}
		_, _ = w.Write(page.body)
	}
	return err
}

func (c *client) listing(ctx context.Context, u *url.URL, valid func([]byte) bool) (page, error) {
	page, err := c.read(ctx, u, "*/*")
	if err == nil && !valid(page.body) {
		err = page.malformed()
	}
	return page, err
}

// errCut is a response that broke off after it had begun.
var errCut = errors.New("a download broke off")

func forward(w http.ResponseWriter, response *http.Response) error {
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(w, response.Body); err != nil {
		return errors.Join(errCut, &Fault{Host: response.Request.URL.Host, Reason: errCut.Error()})
	}
	return nil
}

// openFile reads an index that is a folder, whose pages are index.html files.
func openFile(u *url.URL) (*http.Response, error) {
	file := localPath(u)
	if strings.HasSuffix(u.Path, "/") {
		file += "index.html"
	}
	f, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, &Fault{Host: "in a folder", Reason: err.Error()}
	}
	return &http.Response{StatusCode: http.StatusOK, Body: f, Request: &http.Request{URL: u}}, nil
}
