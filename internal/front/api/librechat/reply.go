package librechat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandpit/sandpit"
)

type execReply struct {
	SessionID    string    `json:"session_id"`
	Stdout       string    `json:"stdout"`
	Stderr       string    `json:"stderr"`
	Files        []fileRef `json:"files"`
	DeletedFiles []string  `json:"deleted_files,omitempty"`
	// ArtifactDelivery is how LibreChat's tools for writing files learn that one was not kept.
	ArtifactDelivery object  `json:"artifact_delivery,omitempty"`
	Code             int     `json:"code"`
	Message          string  `json:"message,omitempty"`
	WallTime         float64 `json:"wall_time"`
}

// replyOf ends stderr with whatever else the model must know, since clients show it only the two streams.
func replyOf(result *sandpit.Result, sessionID string, made outputs) execReply {
	reply := execReply{
		SessionID: sessionID, Stdout: result.Stdout, Stderr: result.Stderr, Files: []fileRef{},
		Code: result.ExitCode, Message: result.Error, WallTime: result.DurationMS,
	}
	for _, f := range made.files {
		reply.Files = append(reply.Files, fileRef{ID: f.id, Name: f.name, SessionID: sessionID, StorageSessionID: sessionID})
	}
	if kept, failed := len(made.files), len(made.failed); failed > 0 {
		reply.ArtifactDelivery = object{
			"code": "artifact_delivery_failed", "status": "partial",
			"attempted": kept + failed, "delivered": kept, "failed": failed,
		}
		if kept == 0 {
			reply.ArtifactDelivery["status"] = "failed"
		}
	}

	notes := slices.Concat(result.Notes, made.notes())
	if result.Truncated {
		notes = append(notes, fmt.Sprintf("the middle of the output was cut, since a stream may have %d characters", maxOutput))
	}
	if errorIsNews(result) {
		notes = append(notes, result.Error)
	}
	if len(notes) > 0 && reply.Stderr != "" && !strings.HasSuffix(reply.Stderr, "\n") {
		reply.Stderr += "\n"
	}
	for _, note := range notes {
		reply.Stderr += "sandpit: " + note + "\n"
	}
	return reply
}

// errorIsNews is true of a limit, a signal or a fix, and false of an exit code and of what stderr says already.
func errorIsNews(result *sandpit.Result) bool {
	rest := strings.TrimPrefix(result.Error, fmt.Sprintf("exited with code %d", result.ExitCode))
	return !strings.Contains(result.Stderr, strings.TrimPrefix(rest, ": "))
}
