// Package docker speaks the part of the Docker Engine API that the container
// tier needs. Docker's own client is not used because its packages' init adds
// most of a millisecond to every start of the binary, and so to every sandbox.
package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The versions of the API, 1.N, whose definitions this package follows.
const (
	oldestAPI = 41
	newestAPI = 55
)

// A Client talks to one container engine.
type Client struct {
	// Socket is the path of its Unix socket or named pipe.
	Socket string
	// API is the N of the version 1.N that is spoken.
	API    int
	Podman bool

	transport *http.Transport
}

// Error is a container engine's refusal.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Is says whether err is a container engine's refusal with that HTTP status.
func Is(err error, status int) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == status
}

// ErrUnreachable is in the chain of the error of a request that got no answer.
var ErrUnreachable = errors.New("the container engine does not answer")

// Connect agrees on a version with the container engine at socket.
func Connect(ctx context.Context, socket string) (*Client, error) {
	c := &Client{Socket: socket, transport: &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, socket) },
		MaxIdleConnsPerHost: 8, DisableCompression: true,
	}}
	response, err := c.send(ctx, http.MethodGet, "/_ping", nil, nil)
	if err != nil {
		return nil, err
	}
	response.Body.Close()
	version := response.Header.Get("Api-Version")
	c.API, _ = strconv.Atoi(strings.TrimPrefix(version, "1."))
	if c.API < oldestAPI {
		c.Close()
		return nil, fmt.Errorf("the engine at %s has the API version %q; use Docker 20.10, Podman 4.3 or later", socket, version)
	}
	c.API, c.Podman = min(c.API, newestAPI), response.Header.Get("Libpod-Api-Version") != ""
	return c, nil
}

// Close drops the connections that are not in use.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// send returns a response whose status is a success.
func (c *Client) send(ctx context.Context, method, target string, body []byte, header http.Header) (*http.Response, error) {
	if c.API != 0 {
		target = "/v1." + strconv.Itoa(c.API) + target
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://engine"+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	refusal := &Error{Message: response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(refusal) // Otherwise the status says it.
	refusal.Status = response.StatusCode
	return nil, refusal
}

// call sends in and reads the answer into out. Either may be nil.
func (c *Client) call(ctx context.Context, method, target string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	response, err := c.send(ctx, method, target, body, http.Header{"Content-Type": {"application/json"}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || out == nil {
		return err
	}
	return json.Unmarshal(body, out)
}

func filters(by map[string][]string) string {
	data, _ := json.Marshal(by) // Strings always encode.
	return "filters=" + url.QueryEscape(string(data))
}

// Info describes a container engine.
type Info struct {
	ServerVersion, OSType, Architecture, KernelVersion string
	NCPU                                               int
	// These say which limits it can enforce.
	MemoryLimit, SwapLimit, PidsLimit, CPUCfsQuota bool
	CgroupDriver, CgroupVersion                    string
	// SecurityOptions are such as "name=rootless".
	SecurityOptions []string
	DefaultRuntime  string
	Runtimes        map[string]Runtime
}

// Runtime describes an OCI runtime.
type Runtime struct{ Status map[string]string }

// HasMountOption says whether the runtime is known to take option. Only Docker 25 and later tell.
func (r Runtime) HasMountOption(option string) bool {
	var features struct{ MountOptions []string }
	err := json.Unmarshal([]byte(r.Status["org.opencontainers.runtime-spec.features"]), &features)
	return err == nil && slices.Contains(features.MountOptions, option)
}

// Info asks the container engine about itself.
func (c *Client) Info(ctx context.Context) (info Info, err error) {
	err = c.call(ctx, http.MethodGet, "/info", nil, &info)
	return info, err
}
