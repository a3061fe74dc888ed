package batch

import (
	"io"
	"os"
)

// startRevision begins a copy of the file, with the results before offset.
func (o *Output) startRevision(offset int64) error {
	info, err := o.file.Stat()
	if err != nil {
		return err
	}
	if o.revision, err = os.OpenFile(o.revisionPath(), os.O_RDWR|os.O_CREATE|os.O_EXCL, info.Mode().Perm()); err != nil {
		return err
	}
	_, err = io.Copy(o.revision, io.NewSectionReader(o.file, 0, offset))
	return err
}

// adoptRevision completes the revision with the file's later results, and puts it in the file's place.
func (o *Output) adoptRevision() error {
	last, end, err := lastRecord(o.revision)
	if err == nil {
		err = cut(o.revision, end)
	}
	if err != nil {
		return err
	}

	original, err := readRecords(o.file)
	for ; err == nil && original.head != nil; err = original.advance() {
		if original.head.Line <= last {
			continue
		}
		if _, err := o.revision.Write(original.head.text); err != nil {
			return err
		}
	}
	if err == nil {
		err = o.revision.Sync()
	}
	if err != nil {
		return err
	}

	// Windows renames no open file.
	o.revision.Close()
	o.file.Close()
	o.revision = nil
	if err := os.Rename(o.revisionPath(), o.path); err != nil {
		return err
	}
	if o.file, err = os.OpenFile(o.path, os.O_RDWR, 0); err == nil {
		_, err = o.file.Seek(0, io.SeekEnd)
	}
	return err
}
