package cli

import (
	"errors"
	"fmt"
	"io"
	"syscall"
)

// output is stdout. It remembers a failure, so that no command passes when its result was lost.
type output struct {
	io.Writer
	err error
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.Writer.Write(p)
	// A reader such as head closes the pipe when it has all that it wants.
	if err != nil && o.err == nil && !errors.Is(err, syscall.EPIPE) {
		o.err = fmt.Errorf("its output could not be written: %w.\nCheck where stdout goes, and that there is room", err)
	}
	return n, err
}
