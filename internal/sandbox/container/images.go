package container

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/sandbox/container/docker"
)

const (
	// imageCacheTTL is how soon a tag that has moved to another image is noticed.
	imageCacheTTL = 10 * time.Second
	pullTimeout   = time.Hour
)

type knownImage struct {
	docker.Image
	at time.Time
}

// A pull is shared by the calls that need its image, and outlives them.
type pull struct {
	done chan struct{}
	err  error
	// fetched and total are the bytes of the layers that have begun.
	fetched, total atomic.Int64
}

// Inspect gives what identifies an image's content, and its variables. It pulls one that is missing.
func (b *Backend) Inspect(ctx context.Context, ref string) (digest string, env []string, err error) {
	image, err := withConnection(ctx, b, func(c *connection) (docker.Image, error) { return b.image(ctx, c, ref) })
	return image.ID, image.Config.Env, err
}

func (b *Backend) image(ctx context.Context, c *connection, ref string) (docker.Image, error) {
	if known, ok := c.images.Load(ref); ok && time.Since(known.(knownImage).at) < imageCacheTTL {
		return known.(knownImage).Image, nil
	}
	image, err := c.inspect(ctx, ref)
	if docker.Is(err, http.StatusNotFound) {
		if err = b.pull(c, ref).await(ctx, ref); err != nil {
			return image, err
		}
		image, err = c.inspect(ctx, ref)
	}
	if err != nil {
		return image, fmt.Errorf("the image %q: %w", ref, err)
	}
	c.images.Store(ref, knownImage{image, time.Now()})
	return image, nil
}

func (c *connection) inspect(ctx context.Context, ref string) (docker.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.Image(ctx, ref)
}

// pull returns the pull of ref that is under way, beginning one if need be.
func (b *Backend) pull(c *connection, ref string) *pull {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.pulls[ref]; p != nil {
		return p
	}
	p := &pull{done: make(chan struct{})}
	b.pulls[ref] = p
	b.background.Go(func() {
		ctx, cancel := context.WithTimeout(b.lifetime, pullTimeout)
		defer cancel()
		p.err = c.Pull(ctx, ref, p.countBytes())
		b.mu.Lock()
		delete(b.pulls, ref)
		b.mu.Unlock()
		close(p.done)
	})
	return p
}

func (p *pull) countBytes() func(docker.Progress) {
	type layer struct{ fetched, total int64 }
	layers := map[string]layer{}
	return func(step docker.Progress) {
		was, now := layers[step.ID], layer{step.ProgressDetail.Current, step.ProgressDetail.Total}
		if step.Status == "Download complete" {
			now = layer{was.total, was.total}
		} else if step.Status != "Downloading" {
			return
		}
		layers[step.ID] = now
		p.total.Add(now.total - was.total)
		p.fetched.Add(now.fetched - was.fetched)
	}
}

func (p *pull) await(ctx context.Context, ref string) error {
	progress.Report(ctx, "Pulling %s", ref)
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick:
			if total := p.total.Load(); total > 0 {
				progress.Report(ctx, "Pulling %s: %.1f of %.1f MB", ref, float64(p.fetched.Load())/1e6, float64(total)/1e6)
			}
		case <-p.done:
			if p.err == nil || errors.Is(p.err, docker.ErrUnreachable) {
				return p.err
			}
			return fmt.Errorf("pulling the image %s: %w; "+
				"pull it yourself if it needs a login, or name another with --image", ref, p.err)
		}
	}
}
