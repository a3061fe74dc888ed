package gateway

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	attempts      = 3
	firstBackoff  = 200 * time.Millisecond
	longestRetry  = 10 * time.Second
	answerTimeout = time.Minute
)

// A Client reaches one ecosystem's indexes with the user's settings.
type Client struct {
	settings         Settings
	secure, insecure *http.Transport
	// withheld holds, by package, why it has fewer versions than its index lists.
	withheld sync.Map
	note     func(*Fault)
}

// NewClient reads the logins and certificates that the settings name.
func NewClient(s Settings) (*Client, error) {
	if s.Netrc {
		if err := s.addNetrc(); err != nil {
			return nil, err
		}
	}
	config, err := s.tlsConfig()
	if err != nil {
		return nil, err
	}
	proxy := s.ProxyFunc()
	c := &Client{settings: s, note: func(*Fault) {}, secure: &http.Transport{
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

func (c *Client) close() {
	c.secure.CloseIdleConnections()
	c.insecure.CloseIdleConnections()
}

// Withhold records why a package is served with fewer versions than its index lists, for Gateway.Withheld.
func (c *Client) Withhold(name, reason string) { c.withheld.Store(name, reason) }

// Note records a failure that does not end the install, for Gateway.Denial.
func (c *Client) Note(fault *Fault) { c.note(fault) }

// Authorization gives the header that a request for u is sent with, if any.
func (c *Client) Authorization(u *url.URL) string { return c.settings.authorization(u) }

// RoundTrip picks the credentials for each hop, so that no redirect carries them elsewhere.
func (c *Client) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Del("Referer")
	r.Header.Set("User-Agent", cmp.Or(r.UserAgent(), "sandpit"))
	if header := c.Authorization(r.URL); header != "" {
		r.Header.Set("Authorization", header)
	}
	names := func(host string) bool { return host == "*" || host == r.URL.Host || host == r.URL.Hostname() }
	if slices.ContainsFunc(c.settings.Unverified, names) {
		return c.insecure.RoundTrip(r)
	}
	return c.secure.RoundTrip(r)
}

// do gives a successful response, ErrNotFound, a *Fault or ctx's error.
func (c *Client) do(ctx context.Context, method string, u *url.URL, header http.Header) (*http.Response, error) {
	if u.Scheme == "file" {
		return openFile(u)
	} else if s := c.settings.Offline; s != "" {
		return nil, Refuse("it is not in the cache, and %s forbids fetching it", s)
	}
	for attempt, wait := 1, firstBackoff; ; attempt, wait = attempt+1, wait*3 {
		request := (&http.Request{Method: method, URL: u, Header: header}).WithContext(ctx)
		response, err := (&http.Client{Transport: c}).Do(request)
		fault := &Fault{Host: u.Host}
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			fault.Reason = Reason(err)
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
		hopeless := fault.Status != 0 && !retryable(fault.Status)
		if hopeless || attempt == attempts || wait > longestRetry {
			return nil, fault
		}
		select {
		case <-ctx.Done():
			return nil, fault
		case <-time.After(wait):
		}
	}
}

// Reason leaves out the URL that net/http puts in its errors.
func Reason(err error) string {
	var wrapper *url.Error
	if errors.As(err, &wrapper) {
		err = wrapper.Err
	}
	return err.Error()
}

// openFile reads an index that is a folder, whose pages are index.html files.
func openFile(u *url.URL) (*http.Response, error) {
	file := LocalPath(u)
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
