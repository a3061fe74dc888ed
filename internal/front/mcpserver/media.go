package mcpserver

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/zeebo/blake3"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/mcpserver/picture"
	"github.com/sandpit/sandpit/internal/front/mcpserver/tool"
)

const (
	// maxMedia bounds what a program that writes a thousand frames costs a model's context.
	maxMedia = 10
	// minTextRoom is kept for the text, however many pictures there are.
	minTextRoom = 128 << 10
	// maxPictureFile is the largest file that is read to be scaled.
	maxPictureFile = 32 << 20
)

// reading bounds the calls that hold a whole picture in memory while they wait to decode it.
var reading = make(chan struct{}, 4)

func awaitReading(ctx context.Context) (release func(), err error) {
	select {
	case reading <- struct{}{}:
		return func() { <-reading }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func isAudio(file sandpit.FileInfo) bool { return strings.HasPrefix(file.MIMEType, "audio/") }
func isMedia(file sandpit.FileInfo) bool {
	return file.Size > 0 && (isAudio(file) || picture.Decodes(file.MIMEType))
}

// attachMedia returns a result's pictures and sounds, each once, and their
// encoded size. Those that it has to leave out get a note.
func (s *service) attachMedia(ctx context.Context, result *sandpit.Result) (content []mcp.Content, size int) {
	var files []sandpit.FileInfo
	for _, file := range result.Files {
		if isMedia(file) {
			files = append(files, file)
		}
	}
	if more := len(files) - maxMedia; more > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%d more pictures or sounds are not shown; read_file returns each", more))
		files = files[:maxMedia]
	}
	if len(files) == 0 {
		return nil, 0
	}
	release, err := awaitReading(ctx)
	if err != nil {
		return nil, 0
	}
	defer release()
	var seen [][32]byte
	for i, file := range files {
		room := base64.StdEncoding.DecodedLen(tool.MaxReply - minTextRoom - size)
		// A sound cannot be scaled, so it may take more than its share.
		if !isAudio(file) {
			room = tool.Share(room, fileSizes(files[i:])...)
		}
		data, err := s.readMedia(ctx, result.ID, file, room)
		var block mcp.Content
		if err == nil {
			sum := blake3.Sum256(data)
			if slices.Contains(seen, sum) {
				continue
			}
			seen = append(seen, sum)
			block, data, err = mediaBlock(ctx, file, data, room)
		}
		if err != nil {
			result.Notes = append(result.Notes, fmt.Sprintf("%s is not shown: %v", printable(file.Path), err))
			continue
		}
		content = append(content, block)
		size += base64.StdEncoding.EncodedLen(len(data))
	}
	return content, size
}

func fileSizes(files []sandpit.FileInfo) []int {
	sizes := make([]int, len(files))
	for i, file := range files {
		sizes[i] = int(min(file.Size, maxPictureFile))
	}
	return sizes
}

// readMedia reads a file that has a chance of fitting in room bytes.
func (s *service) readMedia(ctx context.Context, id string, file sandpit.FileInfo, room int) ([]byte, error) {
	if !isAudio(file) {
		room = maxPictureFile
	}
	if file.Size > int64(room) {
		return nil, fmt.Errorf("it is over the %d KiB that fit in this reply; "+
			"make it smaller, or fetch it in parts with read_file", room>>10)
	}
	content, _, err := s.runnerFor(ctx).ReadFile(ctx, id, file.Path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, int64(room)))
}

// mediaBlock also returns the bytes in the block, of which there are at most room.
func mediaBlock(ctx context.Context, file sandpit.FileInfo, data []byte, room int) (mcp.Content, []byte, error) {
	if isAudio(file) {
		return &mcp.AudioContent{Data: data, MIMEType: file.MIMEType}, data, nil
	}
	data, mimeType, err := picture.Fit(ctx, data, room)
	return &mcp.ImageContent{Data: data, MIMEType: mimeType}, data, err
}

// embedAudio sends sounds as resources in revision 2024-11-05, whose clients refuse a whole reply that has audio.
func embedAudio(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		call, isCall := request.(*mcp.CallToolRequest)
		if reply, _ := result.(*mcp.CallToolResult); reply != nil && isCall {
			for i, block := range reply.Content {
				if sound, ok := block.(*mcp.AudioContent); ok && call.ProtocolVersion() == "2024-11-05" {
					uri := fmt.Sprintf("sandpit://sounds/%x", blake3.Sum256(sound.Data))
					contents := &mcp.ResourceContents{URI: uri, MIMEType: sound.MIMEType, Blob: sound.Data}
					reply.Content[i] = &mcp.EmbeddedResource{Resource: contents}
				}
			}
		}
		return result, err
	}
}
