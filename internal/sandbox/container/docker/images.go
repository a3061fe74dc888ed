package docker

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Image describes an image that the container engine has.
type Image struct {
	ID     string
	Config struct {
		Env     []string
		Volumes map[string]struct{}
	}
}

// Image looks up a reference. One that the container engine lacks is an *Error with the status 404.
func (c *Client) Image(ctx context.Context, ref string) (image Image, err error) {
	target := url.URL{Path: "/images/" + ref + "/json"}
	if path.Clean(target.Path) != target.Path {
		return image, &Error{http.StatusBadRequest, "invalid reference format"}
	}
	err = c.call(ctx, http.MethodGet, target.EscapedPath(), nil, &image)
	return image, err
}

// Progress is a step of a pull. ID names a layer.
type Progress struct {
	ID, Status     string
	ProgressDetail struct{ Current, Total int64 }
}

// Pull fetches an image from a registry that needs no login.
func (c *Client) Pull(ctx context.Context, ref string, progress func(Progress)) error {
	if !strings.ContainsAny(path.Base(ref), ":@") {
		ref += ":latest" // Without a tag the container engine pulls them all.
	}
	response, err := c.send(ctx, http.MethodPost, "/images/create?fromImage="+url.QueryEscape(ref), nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for steps := json.NewDecoder(response.Body); ; {
		var step struct {
			Progress
			ErrorDetail struct{ Message string }
		}
		switch err := steps.Decode(&step); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case step.ErrorDetail.Message != "":
			return errors.New(step.ErrorDetail.Message)
		}
		progress(step.Progress)
	}
}
