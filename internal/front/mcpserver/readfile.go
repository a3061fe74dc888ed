package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
	"github.com/sandpit/sandpit/internal/front/schema"
	"github.com/sandpit/sandpit/internal/text"
)

const (
	// textPage stays under the 25,000 tokens that Claude Code takes from a tool.
	textPage = 32 << 10
	blobPage = 720 << 10
)

type readFileArguments struct {
	ID     string `json:"id"`
	Path   string `json:"path"`
	Offset int64  `json:"offset"`
	Base64 bool   `json:"base64"`
}

// filePage is the structured half of a page of text.
type filePage struct {
	sandpit.FileInfo
	Offset int64 `json:"offset"`
	// NextOffset is absent on the last page.
	NextOffset int64    `json:"next_offset,omitempty"`
	Content    string   `json:"content"`
	Notes      []string `json:"notes,omitempty"`
}

// unsentFile is the structured half for a file that the client does not take.
type unsentFile struct {
	sandpit.FileInfo
	Notes []string `json:"notes"`
}

func (s *service) readFileTool() tool.Tool[readFileArguments] {
	return tool.Tool[readFileArguments]{
		Name: "read_file", Title: "Read a file of a run",
		Description: "Fetch a file that Sandpit's run_code made, or the whole of output that was cut, or list a folder of the " +
			"sandbox. Text comes in pages of up to 32 KiB and pictures as such. Sound and other files come only if this client " +
			"can take them. A run's files stay for 15 minutes, and a session's while it lasts. " +
			"To read a file of the host, use run_code.",
		Input: schema.Object([]string{"id", "path"},
			schema.Field("id", "string", "The id, or the session, that run_code returned."),
			schema.Field("path", "string", `A file or a folder of the working folder, which is ".", or :stdout, :stderr, `+
				":result, :between_calls or :diff."),
			schema.Field("offset", "integer", "The byte to start at, as the previous page gave it (next_offset). Default 0."),
			schema.Field("base64", "boolean", "For scripts, not for reading: send the exact bytes as an embedded resource, "+
				"in parts of 720 KiB. Default false.")),
		Annotations: readOnly(),
		Meta:        mcp.Meta{alwaysLoad: true, maxResultSize: maxHalf},
		Refuse:      refuse,
		Call: func(ctx context.Context, in *readFileArguments, notes []string) *mcp.CallToolResult {
			answer, err := s.readFile(ctx, in, notes)
			if err != nil {
				return refuseError(err, notes)
			}
			return answer
		},
	}
}

func (s *service) readFile(ctx context.Context, in *readFileArguments, notes []string) (*mcp.CallToolResult, error) {
	content, file, err := s.open(ctx, in.ID, in.Path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if in.Offset < 0 || in.Offset > file.Size {
		return nil, fmt.Errorf("%w: offset %d is outside %s, which has %d bytes",
			sandpit.ErrInvalid, in.Offset, in.Path, file.Size)
	}
	if in.Base64 {
		return blobReply(content, file, in, notes)
	}
	to := clientOf(ctx)
	// A picture can be scaled down, and a sound cannot.
	canFit := file.Size <= blobPage || !isAudio(file) && file.Size <= maxPictureFile
	if isMedia(file) && in.Offset == 0 && canFit && (!isAudio(file) || to.takes(file)) {
		release, err := awaitReading(ctx)
		if err != nil {
			return nil, err
		}
		defer release()
		data, err := readAt(content, 0, file.Size)
		if err != nil {
			return nil, err
		}
		block, _, err := mediaBlock(ctx, file, data, base64.StdEncoding.DecodedLen(tool.MaxReply-maxLine))
		if err == nil {
			return withCaption(file, "", notes, block), nil
		}
		notes = append(notes, "not shown as a picture: "+err.Error())
	}

	head, err := readAt(content, 0, 4<<10)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(in.Path, ":") || looksLikeText(head) {
		data, err := readAt(content, in.Offset, textPage)
		data = data[:len(tool.Head(string(data), to.halfRoom(false)-tool.Size(file.Path)))]
		return textReply(file, in.Offset, data, notes), err
	}
	if !to.takes(file) {
		notes = append(notes, "not sent: "+s.howToGet(), "to look inside the file, open it with run_code in a session")
		return reply(sandpit.StatusOK, caption(file, "", notes), unsentFile{file, notes}), nil
	}
	return blobReply(content, file, in, notes)
}

// open gives a folder as the text that lists it.
func (s *service) open(ctx context.Context, id, path string) (io.ReadSeekCloser, sandpit.FileInfo, error) {
	content, file, err := s.runnerFor(ctx).ReadFile(ctx, id, path)
	if !errors.Is(err, sandpit.ErrNotFound) && !errors.Is(err, sandpit.ErrInvalid) || strings.HasPrefix(path, ":") {
		return content, file, err
	}
	listing, listErr := s.listFolder(ctx, id, path)
	if listErr != nil {
		return nil, file, fmt.Errorf("%w; %w", err, listErr)
	} else if listing == "" {
		return nil, file, err
	}
	file = sandpit.FileInfo{Path: path, Size: int64(len(listing)), MIMEType: "text/plain"}
	return unclosed{strings.NewReader(listing)}, file, nil
}

type unclosed struct{ io.ReadSeeker }

func (unclosed) Close() error { return nil }

func blobReply(content io.ReadSeeker, file sandpit.FileInfo, in *readFileArguments, notes []string) (*mcp.CallToolResult, error) {
	data, err := readAt(content, in.Offset, blobPage)
	uri := url.URL{Scheme: "sandpit", Host: "files", Path: "/" + in.ID + "/" + file.Path}
	resource := &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: uri.String(), MIMEType: file.MIMEType, Blob: data}}
	return withCaption(file, position(file, in.Offset, len(data)), notes, resource), err
}

func readAt(content io.ReadSeeker, offset, limit int64) ([]byte, error) {
	if _, err := content.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(content, limit))
}

// looksLikeText goes by content, because programs give text any extension.
func looksLikeText(head []byte) bool {
	return utf8.Valid(text.WholeRunes(head)) && bytes.IndexByte(head, 0) < 0 && !bytes.HasPrefix(head, []byte("%PDF-"))
}

func textReply(file sandpit.FileInfo, offset int64, data []byte, notes []string) *mcp.CallToolResult {
	half := filePage{FileInfo: file, Offset: offset, Notes: notes}
	if offset+int64(len(data)) < file.Size {
		data = text.WholeRunes(data)
		half.NextOffset = offset + int64(len(data))
	}
	half.Content = string(data)
	var p page
	p.WriteString(half.Content)
	p.fact("page", position(file, offset, len(data)))
	p.notes(notes)
	return reply(sandpit.StatusOK, cmp.Or(p.String(), "(empty)"), half)
}

// position says where a part lies in its file, or nothing when it is the whole.
func position(file sandpit.FileInfo, offset int64, length int) string {
	switch end := offset + int64(length); {
	case end < file.Size:
		return fmt.Sprintf("bytes %d to %d of %d; for more, pass offset %d", offset, end, file.Size, end)
	case offset > 0:
		return fmt.Sprintf("bytes %d to %d, the end", offset, end)
	}
	return ""
}

func caption(file sandpit.FileInfo, position string, notes []string) string {
	var p page
	p.WriteString(fileLine(file))
	p.fact("page", position)
	p.notes(notes)
	return p.String()
}

func withCaption(file sandpit.FileInfo, position string, notes []string, block mcp.Content) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: caption(file, position, notes)}, block}}
}
