package guest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/sandpit/sandpit/internal/wire"
)

func hostStream(bool) (io.Reader, io.Writer) { return os.Stdin, os.Stdout }

func exit(code int) { os.Exit(code) }

func isProgram(path string) bool {
	info, err := os.Stat(path + ".exe")
	return err == nil && info.Mode().IsRegular()
}

func sameDevice(*os.Root) func(string, fs.FileInfo) bool {
	return func(string, fs.FileInfo) bool { return true }
}

// joinJobObject puts the guest in a job object that ends all its descendants when it ends.
var joinJobObject = sync.OnceValue(func() error {
	jobObject, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(jobObject, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	return windows.AssignProcessToJobObject(jobObject, windows.CurrentProcess())
})

func startProcess(program string, cmd wire.Command, files []*os.File) (*os.Process, error) {
	if cmd.Channel {
		return nil, errors.New("this language needs container isolation on Windows")
	}
	if err := joinJobObject(); err != nil {
		return nil, err
	}
	return os.StartProcess(program, cmd.Args, &os.ProcAttr{Dir: cmd.Dir, Env: cmd.Env, Files: files})
}

// maxStack is the usual size. On Windows each program's file sets its own.
func maxStack() int64 { return 1 << 20 }

func endOf(state *os.ProcessState) (code, signal int) { return state.ExitCode(), 0 }

// signal kills a started process: Windows has no interrupt to send it.
func (*sandbox) signal(pid int, _ bool) {
	if process, err := os.FindProcess(pid); err == nil {
		_ = process.Kill()
	}
}
