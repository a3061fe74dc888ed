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

// attachments are the pictures and sounds of a reply.
type attachments struct {
	content []mcp.Content
	// size is that of the encoded content.
	size int
	// notes name what was left out.
	notes []string
}

// chooseMedia returns the pictures and sounds to send, and notes on the rest. Those
// that the reply names come first, so that a folder of frames does not push out a chart.
func (s *service) chooseMedia(to client, all, named []sandpit.FileInfo) (files []sandpit.FileInfo, notes []string) {
	if !slices.ContainsFunc(all, isMedia) {
		return nil, nil
	}
	var others []sandpit.FileInfo
	var withheld []string
	isIcon := reportIconsAmong(all)
	for _, file := range all {
		switch {
		case !isMedia(file) || isIcon(file):
		case isAudio(file) && !to.takes(file):
			withheld = append(withheld, printable(file.Path))
		case slices.Contains(named, file):
			files = append(files, file)
		default:
			others = append(others, file)
		}
	}
	if withheld != nil {
		notes = append(notes, fmt.Sprintf("%s not sent: %s", tool.List(withheld, 200), s.howToGet()))
	}
	if files = append(files, others...); len(files) > maxMedia {
		more := len(files) - maxMedia
		notes = append(notes, fmt.Sprintf("%d more pictures or sounds are not shown; read_file returns each", more))
	}
	return files[:min(len(files), maxMedia)], notes
}

// attachMedia returns the pictures and sounds among a run's files, each once.
func (s *service) attachMedia(ctx context.Context, id string, all, named []sandpit.FileInfo) (media attachments) {
	var files []sandpit.FileInfo
	if files, media.notes = s.chooseMedia(clientOf(ctx), all, named); len(files) == 0 {
		return media
	}
	release, err := awaitReading(ctx)
	if err != nil {
		return media
	}
	defer release()
	var seen [][32]byte
	for i, file := range files {
		room := base64.StdEncoding.DecodedLen(tool.MaxReply - minTextRoom - media.size)
		// A sound cannot be scaled, so it may take more than its share.
		if !isAudio(file) {
			room = tool.Share(room, fileSizes(files[i:])...)
		}
		data, err := s.readMedia(ctx, id, file, room)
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
			media.notes = append(media.notes, fmt.Sprintf("%s is not shown: %v", printable(file.Path), err))
			continue
		}
		media.content = append(media.content, block)
		media.size += base64.StdEncoding.EncodedLen(len(data))
	}
	if advice := clientOf(ctx).pictureAdvice; advice != "" && media.content != nil {
		media.notes = append(media.notes, advice)
	}
	return media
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
