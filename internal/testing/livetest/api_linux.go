package livetest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"strings"
	"time"
)

// At returns a client of a server that something else has started.
func At(url string) *Server {
	transport := &http.Transport{MaxIdleConnsPerHost: 1024, ExpectContinueTimeout: time.Minute}
	return &Server{URL: url, Client: &http.Client{Transport: transport}}
}

// As returns the same server for the caller with that token.
func (s *Server) As(token string) *Server {
	view := *s
	view.Token = token
	return &view
}

// Send returns a reply as soon as it begins. Each header is "Name: value". A body of unknown length goes in chunks.
func (s *Server) Send(ctx context.Context, method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, body)
	if err != nil {
		return nil, err
	}
	if file, ok := body.(*os.File); ok {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		request.ContentLength = info.Size()
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if s.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.Token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	return s.Client.Do(request)
}

// Call demands a reply with that status code, and decodes it into answer, which may be nil.
func (s *Server) Call(ctx context.Context, code int, answer any, method, path string, body io.Reader, headers ...string) error {
	reply, err := s.Send(ctx, method, path, body, headers...)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	switch {
	case err != nil:
		return err
	case reply.StatusCode != code:
		return fmt.Errorf("%s %s gave %d and not %d: %.500s", method, path, reply.StatusCode, code, data)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(data, answer)
}

// JSON is a request's body.
func JSON(value any) io.Reader {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return strings.NewReader(string(data))
}

// Upload returns the id of the stored content.
func (s *Server) Upload(ctx context.Context, content io.Reader) (string, error) {
	var answer struct{ Upload string }
	err := s.Call(ctx, http.StatusOK, &answer, http.MethodPost, "/v1/uploads", content)
	return answer.Upload, err
}

// DeleteUpload demands that the upload was there.
func (s *Server) DeleteUpload(ctx context.Context, id string) error {
	return s.Call(ctx, http.StatusNoContent, nil, http.MethodDelete, "/v1/uploads/"+id, nil)
}

// An Event is a server-sent one. Text is decoded, except in a result, where it is JSON.
type Event struct{ Name, Text string }

// Events makes a request and yields its events as they come. To leave the loop is to hang up.
func (s *Server) Events(ctx context.Context, method, path string, body io.Reader) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		reply, err := s.Send(ctx, method, path, body, "Accept: text/event-stream")
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			data, _ := io.ReadAll(reply.Body)
			yield(Event{}, fmt.Errorf("%s %s gave %d: %.500s", method, path, reply.StatusCode, data))
			return
		}
		var event Event
		for lines := bufio.NewReader(reply.Body); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				yield(Event{}, fmt.Errorf("the stream ended before its result: %w", err))
				return
			}
			switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
			case field == "event":
				event.Name = value
			case field != "data":
			case event.Name == "result":
				yield(Event{event.Name, value}, nil)
				return
			default:
				if err := json.Unmarshal([]byte(value), &event.Text); !yield(event, err) {
					return
				}
			}
		}
	}
}
