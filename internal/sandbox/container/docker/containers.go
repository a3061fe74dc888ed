package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Container is the body of a request to create one.
type Container struct {
	Image, Hostname, User, WorkingDir, StopSignal string
	Entrypoint, Cmd, Env                          []string
	Labels                                        map[string]string
	// With StdinOnce, standard input closes when the attached client goes away.
	OpenStdin, StdinOnce, AttachStdin, AttachStdout, AttachStderr bool
	NetworkDisabled                                               bool
	Healthcheck                                                   struct{ Test []string }
	HostConfig                                                    HostConfig
}

// HostConfig is what a container may see and use. A limit of zero is none.
type HostConfig struct {
	AutoRemove, ReadonlyRootfs, Init   bool
	NetworkMode, IpcMode, CgroupnsMode string
	Runtime                            string `json:",omitempty"`
	CapDrop, SecurityOpt               []string
	LogConfig                          struct{ Type string }
	Mounts                             []Mount
	// Binds are mounts in the form SOURCE:TARGET:OPTIONS.
	Binds []string
	// Tmpfs maps a path to mount options.
	Tmpfs                                   map[string]string
	Memory, MemorySwap, NanoCpus, PidsLimit int64 `json:",omitempty"`
}

// Mount is a bind mount.
type Mount struct {
	Type, Source, Target string
	ReadOnly             bool
	BindOptions          struct{ NonRecursive, ReadOnlyForceRecursive bool }
}

// Create makes a container. Its name must need no escaping.
func (c *Client) Create(ctx context.Context, name string, container Container) error {
	return c.call(ctx, http.MethodPost, "/containers/create?name="+name, container, nil)
}

// Start starts a container.
func (c *Client) Start(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodPost, "/containers/"+name+"/start", nil, nil)
}

// Attach connects to a container's standard streams. ctx bounds only the connecting.
func (c *Client) Attach(ctx context.Context, name string) (*Stream, error) {
	// Unless told of no keys, Podman looks for some in the input even without a terminal.
	target := "/containers/" + name + "/attach?stream=1&stdin=1&stdout=1&stderr=1&detachKeys="
	response, err := c.send(ctx, http.MethodPost, target, nil, http.Header{"Connection": {"Upgrade"}, "Upgrade": {"tcp"}})
	if err != nil {
		return nil, err
	}
	conn, ok := response.Body.(io.ReadWriteCloser)
	if !ok {
		response.Body.Close()
		return nil, errors.New("the engine did not hand over the container's streams")
	}
	return newStream(conn), nil
}

// Remove kills a container and waits until it is gone. One that is gone already is no error.
func (c *Client) Remove(ctx context.Context, name string) error {
	for {
		err := c.call(ctx, http.MethodDelete, "/containers/"+name+"?force=1&v=1", nil, nil)
		if err == nil || Is(err, http.StatusNotFound) {
			return nil
		}
		// The container engine's own removal of a container that has ended shows as one of these.
		if !Is(err, http.StatusConflict) && !Is(err, http.StatusInternalServerError) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Summary is a container in a list.
type Summary struct {
	ID, State string
	// Created is in seconds since 1970.
	Created int64
}

// List returns the containers that have a label, running or not.
func (c *Client) List(ctx context.Context, label string) (all []Summary, err error) {
	err = c.call(ctx, http.MethodGet, "/containers/json?all=1&"+filters(map[string][]string{"label": {label}}), nil, &all)
	return all, err
}

// RanOutOfMemory says whether the kernel has killed in a container for memory. The container may be gone.
func (c *Client) RanOutOfMemory(ctx context.Context, name string) bool {
	// An end in the past makes the container engine answer from its log and stop.
	now := time.Now()
	query := fmt.Sprintf("since=1&until=%d.%09d&", now.Unix(), now.Nanosecond()) +
		filters(map[string][]string{"container": {name}, "event": {"oom"}})
	response, err := c.send(ctx, http.MethodGet, "/events?"+query, nil, nil)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.ReadFull(response.Body, make([]byte, 1))
	return err == nil
}
