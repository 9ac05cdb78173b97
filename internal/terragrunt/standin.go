package terragrunt

import (
	"encoding/gob"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	// standInName is that of a link to this program, which Terragrunt runs in place of Terraform. A name
	// marks the role, and not a variable, because a hook that runs pipeline-gen would inherit a variable.
	standInName = "pipeline-gen-handover"
	// socketName lies beside the link, in a private directory: a call holds secrets.
	socketName = "socket"
)

// A Call is Terraform as Terragrunt meant to run it.
type Call struct {
	Dir  string
	Args []string
	Env  map[string]string
}

// answer tells the stand-in to turn into a program, or else to exit.
type answer struct {
	Become string
	// Args are added to the program's own, and Env is laid over its environment.
	Args []string
	Env  map[string]string
	// Output is printed before an exit.
	Output []byte
	Status int
}

func init() {
	if filepath.Base(os.Args[0]) != standInName {
		return
	}
	status, err := standIn(filepath.Join(filepath.Dir(os.Args[0]), socketName), os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error: handing over to pipeline-gen:", err)
		status = 1
	}
	os.Exit(status)
}

func standIn(socket string, args []string) (status int, err error) {
	call := Call{Args: args, Env: map[string]string{}}
	if call.Dir, err = syscall.Getwd(); err != nil {
		return 0, err
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		call.Env[name] = value
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	// Unlike JSON, gob keeps a value that is not UTF-8.
	if err := gob.NewEncoder(conn).Encode(call); err != nil {
		return 0, err
	}
	var reply answer
	if err := gob.NewDecoder(conn).Decode(&reply); err != nil {
		return 0, err
	}
	if reply.Become == "" {
		_, err := os.Stdout.Write(reply.Output)
		return reply.Status, err
	}
	maps.Copy(call.Env, reply.Env)
	return 0, syscall.Exec(reply.Become, slices.Concat([]string{reply.Become}, args, reply.Args), entries(call.Env))
}

// switchboard takes the stand-in's calls.
type switchboard struct {
	net.Listener
	// standIn is the link's path.
	standIn string
}

func listen(dir string) (*switchboard, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	board := &switchboard{standIn: filepath.Join(dir, standInName)}
	if err := os.Symlink(self, board.standIn); err != nil {
		return nil, err
	}
	if board.Listener, err = net.Listen("unix", filepath.Join(dir, socketName)); err != nil {
		return nil, fmt.Errorf("opening a socket for Terragrunt: %w.\nSet TMPDIR to a shorter path", err)
	}
	return board, nil
}

// request is a call that waits for its answer.
type request struct {
	Call
	conn net.Conn
}

func (r request) answer(reply answer) {
	_ = gob.NewEncoder(r.conn).Encode(reply) // A stand-in that is gone fails Terragrunt, which is reported.
	_ = r.conn.Close()
}

// requests delivers calls until the switchboard is closed and done is too.
func (s *switchboard) requests(done <-chan struct{}) <-chan request {
	requests := make(chan request)
	go func() {
		for {
			conn, err := s.Accept()
			if err != nil {
				return
			}
			next := request{conn: conn}
			if gob.NewDecoder(conn).Decode(&next.Call) != nil {
				_ = conn.Close()
				continue
			}
			select {
			case requests <- next:
			case <-done:
				_ = conn.Close()
			}
		}
	}()
	return requests
}
