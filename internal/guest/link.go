package guest

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/sandpit/sandpit/internal/confine"
)

func makeLink(link confine.Link) error {
	if err := os.MkdirAll(path.Dir(link.Path), 0o755); err != nil {
		return err
	}
	if err := os.Symlink(link.Target, link.Path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
