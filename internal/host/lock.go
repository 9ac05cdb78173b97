package host

import (
	"errors"
	"os"
	"syscall"
)

// ErrBusy reports a directory that another process has locked.
var ErrBusy = errors.New("another process is using it")

// LockDir makes dir if need be, and holds it until release is called or this process ends.
func LockDir(dir string) (release func() error, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return lock(dir, syscall.LOCK_EX|syscall.LOCK_NB)
}

// WhileLocked waits for an existing directory, and holds it while work runs, which must be brief.
func WhileLocked(dir string, work func() error) error {
	release, err := lock(dir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	return errors.Join(work(), release())
}

// IsLocked reports whether a process holds dir.
func IsLocked(dir string) bool {
	release, err := lock(dir, syscall.LOCK_SH|syscall.LOCK_NB)
	if err == nil {
		_ = release()
	}
	return errors.Is(err, ErrBusy)
}

func lock(dir string, how int) (release func() error, err error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(handle.Fd()), how); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrBusy
		}
		return nil, errors.Join(err, handle.Close())
	}
	return handle.Close, nil
}
