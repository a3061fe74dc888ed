package httpserver

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

type connWriter struct {
	http.ResponseWriter
	net.Conn
}

func (connWriter) Write(p []byte) (int, error) { return len(p), nil }

func TestAnUploadMayTakeAnyTimeWhileItMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		_ = server.SetReadDeadline(time.Now().Add(requestTimeout))
		go func() {
			for range 10 {
				time.Sleep(uploadStallTimeout - time.Second)
				_, _ = client.Write([]byte("x"))
			}
		}()
		w := boundedWriter{controller: http.NewResponseController(connWriter{Conn: server})}
		data, err := io.ReadAll(&uploadBody{server, http.NewResponseController(w), context.Background()})
		if len(data) != 10 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("got %q and %v; want ten bytes and then a stall", data, err)
		}
	})
}
