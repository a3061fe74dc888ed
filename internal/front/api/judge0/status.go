package judge0

import (
	"net/http"

	"github.com/sandpit/sandpit/internal/front/api"
)

// A status is Judge0's id for the state of a submission.
type status int

const (
	inQueue status = iota + 1
	processing
	accepted
	wrongAnswer
	timeLimitExceeded
	compilationError
	segmentationFault
	fileTooLarge
	arithmeticFault
	aborted
	nonZeroExit
	otherSignal
	internalError
	execFormatError
)

var descriptions = [...]string{
	inQueue: "In Queue", processing: "Processing", accepted: "Accepted", wrongAnswer: "Wrong Answer",
	timeLimitExceeded: "Time Limit Exceeded", compilationError: "Compilation Error",
	segmentationFault: "Runtime Error (SIGSEGV)", fileTooLarge: "Runtime Error (SIGXFSZ)",
	arithmeticFault: "Runtime Error (SIGFPE)", aborted: "Runtime Error (SIGABRT)", nonZeroExit: "Runtime Error (NZEC)",
	otherSignal: "Runtime Error (Other)", internalError: "Internal Error", execFormatError: "Exec Format Error",
}

// Linux's numbers, whatever the host is.
const (
	sigabrt = 6
	sigfpe  = 8
	sigsegv = 11
	sigxfsz = 25
)

func statusOfSignal(signal int) status {
	switch signal {
	case sigabrt:
		return aborted
	case sigfpe:
		return arithmeticFault
	case sigsegv:
		return segmentationFault
	case sigxfsz:
		return fileTooLarge
	}
	return otherSignal
}

func (s status) describe() object { return object{"id": s, "description": descriptions[s]} }

func listStatuses(w http.ResponseWriter, _ *http.Request, _ api.Call) {
	var all []object
	for s := inQueue; s <= execFormatError; s++ {
		all = append(all, s.describe())
	}
	api.WriteJSON(w, http.StatusOK, all)
}
