package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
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

func (s *service) readFileTool() tool.Tool[readFileArguments] {
	return tool.Tool[readFileArguments]{
		Name: "read_file", Title: "Read a file of a run",
		Description: "Fetch a file that run_code made, or the whole of output that was cut. Text comes in pages of 32 KiB, " +
			"pictures and sound as such, and anything else as an embedded resource. A run's files stay for 15 minutes, " +
			"and a session's while it lasts. To read a file of the host, use run_code.",
		Input: schema.Object([]string{"id", "path"},
			schema.Field("id", "string", "The id, or the session, that run_code returned."),
			schema.Field("path", "string", "A path as run_code listed it, or :stdout, :stderr, :result or :diff."),
			schema.Field("offset", "integer", "The byte to start at, as the previous page gave it. Default 0.")),
		Annotations: readOnly(),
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
	content, file, err := s.runnerFor(ctx).ReadFile(ctx, in.ID, in.Path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if in.Offset < 0 || in.Offset > file.Size {
		return nil, fmt.Errorf("%w: offset %d is outside %s, which has %d bytes",
			sandpit.ErrInvalid, in.Offset, in.Path, file.Size)
	}
	// A picture can be scaled down, and a sound cannot.
	canFit := file.Size <= blobPage || !isAudio(file) && file.Size <= maxPictureFile
	if isMedia(file) && in.Offset == 0 && canFit {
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
		return textReply(file, in.Offset, data, notes), err
	}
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
	structured := filePage{FileInfo: file, Offset: offset, Notes: notes}
	if len(data) == textPage && offset+textPage < file.Size {
		data = text.WholeRunes(data)
		structured.NextOffset = offset + int64(len(data))
	}
	structured.Content = string(data)
	var p page
	p.WriteString(structured.Content)
	p.fact("page", position(file, offset, len(data)))
	p.notes(notes)
	return reply(sandpit.StatusOK, cmp.Or(p.String(), "(empty)"), structured)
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

func withCaption(file sandpit.FileInfo, position string, notes []string, block mcp.Content) *mcp.CallToolResult {
	var p page
	p.WriteString(fileListing([]sandpit.FileInfo{file}, 0))
	p.fact("page", position)
	p.notes(notes)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: p.String()}, block}}
}
