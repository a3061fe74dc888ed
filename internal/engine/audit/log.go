// Package audit appends lines to a file that others rotate, share and sometimes fill the disk of.
// It keeps no descriptor between lines, so each goes to whatever then has the file's name.
package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"
)

const (
	// maxWaitingBytes bounds the expendable lines that wait in memory.
	maxWaitingBytes = 1 << 20
	retryEvery      = time.Second
)

// A Log is safe for concurrent use.
type Log struct {
	// warnings hear when lines begin to wait, and of those that still do at Close.
	warnings io.Writer
	// lostLine makes the line that stands for those that could not wait.
	lostLine func(count int) []byte

	mu   sync.Mutex
	file file
	// waiting are the lines that could not be written, the oldest first, and lost counts those that did not fit.
	waiting            [][]byte
	waitingBytes, lost int
	// retry is set while any wait.
	retry *time.Timer
	// stalled is the last error, if it took long to come. Only the timer then tries, so that calls do not wait in turn.
	stalled error
	closed  bool
}

// Open makes the file at an absolute path, if it is missing.
func Open(path string, warnings io.Writer, lostLine func(count int) []byte) (*Log, error) {
	l := &Log{file: file{path: path}, warnings: warnings, lostLine: lostLine}
	if l.file.standard() != nil {
		return l, nil
	}
	f, _, err := l.file.open()
	if err != nil {
		return nil, fmt.Errorf("cannot open the audit log %s: %w", path, withoutPath(err))
	}
	return l, f.Close()
}

// Write appends a line, which ends with its newline. One that cannot be written waits until it can. Only expendable
// lines are bounded, so any other must be of a call that passed Check, which no call does while lines wait.
func (l *Log) Write(line []byte, expendable bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if expendable && l.waitingBytes > maxWaitingBytes {
		l.lost++
	} else {
		l.waiting, l.waitingBytes = append(l.waiting, line), l.waitingBytes+len(line)
	}
	if l.stalled != nil && !l.closed {
		return
	}
	if err := l.flush(); err != nil && l.closed {
		_ = l.giveUp(err) // It has told the warnings.
	} else if err != nil && l.retry == nil {
		fmt.Fprintf(l.warnings, "sandpit: the audit log cannot be written (%v); calls are refused until it can\n", err)
		l.retry = time.AfterFunc(retryEvery, l.tryAgain)
	}
}

func (l *Log) tryAgain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flush() != nil && l.retry != nil {
		l.retry.Reset(retryEvery)
	}
}

// Check says why a line could not be written now. Its error does not name the file.
func (l *Log) Check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stalled != nil {
		return l.stalled
	}
	if err := l.flush(); err != nil {
		return err
	}
	return withoutPath(l.file.append(nil))
}

func (l *Log) flush() (err error) {
	defer func(began time.Time) {
		if l.stalled = nil; time.Since(began) > stallTimeout/2 {
			l.stalled = err
		}
	}(time.Now())
	for len(l.waiting) > 0 {
		if err := l.file.append(l.waiting[0]); err != nil {
			return withoutPath(err)
		}
		l.waiting, l.waitingBytes = l.waiting[1:], l.waitingBytes-len(l.waiting[0])
	}
	if l.waiting = nil; l.lost > 0 {
		if err := l.file.append(l.lostLine(l.lost)); err != nil {
			return withoutPath(err)
		}
		l.lost = 0
	}
	l.stopRetrying()
	return nil
}

func (l *Log) stopRetrying() {
	if l.retry != nil {
		l.retry.Stop()
		l.retry = nil
	}
}

// Close gives the warnings any lines that still cannot be written. A later line has one try.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if err := l.flush(); err != nil {
		return l.giveUp(err)
	}
	return nil
}

func (l *Log) giveUp(cause error) error {
	if l.lost > 0 {
		l.waiting = append(l.waiting, l.lostLine(l.lost))
	}
	for _, line := range l.waiting {
		fmt.Fprintf(l.warnings, "sandpit: not in the audit log: %s", line)
	}
	l.waiting, l.waitingBytes, l.lost = nil, 0, 0
	l.stopRetrying()
	return fmt.Errorf("the audit log lacks its last lines, which went to standard error: %w", cause)
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
