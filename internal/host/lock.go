package host

import (
	"errors"
	"os"
	"syscall"
)

// ErrBusy reports a directory that another process has claimed.
var ErrBusy = errors.New("another process is using it")

// ClaimDir makes dir if need be, and holds it until release is called or this process ends.
func ClaimDir(dir string) (release func() error, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrBusy
		}
		return nil, errors.Join(err, handle.Close())
	}
	return handle.Close, nil
}
