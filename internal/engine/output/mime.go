package output

import (
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
)

const unknownType = "application/octet-stream"

// MIMEType guesses a file's type from its name. What programs commonly write is
// listed here, since the host's own table may lack it or take ".ts" for video.
func MIMEType(name string) string {
	switch name {
	case Stdout, Stderr:
		return "text/plain"
	case Result:
		return "application/json"
	}
	switch ext := strings.ToLower(path.Ext(name)); ext {
	case "":
		return unknownType
	case ".png", ".gif", ".webp", ".bmp", ".jpeg", ".tiff":
		return "image/" + ext[1:]
	case ".jpg":
		return "image/jpeg"
	case ".svg":
		return "image/svg+xml"
	case ".wav", ".ogg", ".flac", ".aac":
		return "audio/" + ext[1:]
	case ".mp3":
		return "audio/mpeg"
	case ".m4a":
		return "audio/mp4"
	case ".csv", ".html", ".css":
		return "text/" + ext[1:]
	case ".tsv":
		return "text/tab-separated-values"
	case ".md":
		return "text/markdown"
	case ".txt", ".log", ".jsonl", ".ini", ".toml", ".yaml", ".yml", ".sql", ".tex",
		".py", ".ts", ".sh", ".c", ".h", ".cpp", ".go", ".rs", ".java", ".rb", ".r":
		return "text/plain"
	case ".json", ".pdf", ".zip":
		return "application/" + ext[1:]
	case ".xlsx":
		return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	case ".docx":
		return "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
	case ".pptx":
		return "application/vnd.openxmlformats-officedocument.presentationml.presentation"
	default:
		return bare(mime.TypeByExtension(ext))
	}
}

// SniffMIMEType is MIMEType that looks at the content where the name says nothing.
func SniffMIMEType(name string, content io.ReaderAt) string {
	if byName := MIMEType(name); byName != unknownType {
		return byName
	}
	start := make([]byte, 512)
	n, _ := content.ReadAt(start, 0)
	return bare(http.DetectContentType(start[:n]))
}

func bare(mediaType string) string {
	if mediaType, _, _ = strings.Cut(mediaType, ";"); mediaType == "" {
		return unknownType
	}
	return mediaType
}
