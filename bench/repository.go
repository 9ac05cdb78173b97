package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// timedTag is the commit that is checked out and timed.
const timedTag = "timed"

// answer is what a tagged commit affects.
type answer struct{ Images, Stacks []string }

// repository is a repository that is being written through git fast-import.
type repository struct {
	stream  io.Writer
	commits int
	paths   []string
	files   map[string]string
	answers map[string]answer
}

func (r *repository) write(name, text string) {
	r.paths, r.files[name] = append(r.paths, name), text
}

// commit adds a line to each of the files, and commits them.
func (r *repository) commit(paths ...string) {
	r.commits++
	fmt.Fprintf(r.stream, "commit refs/heads/main\nmark :%d\ncommitter Dev <dev@example.com> %d +0000\ndata 6\nChange\n", r.commits, 1_700_000_000+600*r.commits)
	for _, name := range paths {
		r.files[name] += fmt.Sprintf("# revision %d\n", r.commits)
		fmt.Fprintf(r.stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(r.files[name]), r.files[name])
	}
}

// tag commits an edit to one file, and records what that affects.
func (r *repository) tag(name, file string, want answer) {
	r.commit(file)
	fmt.Fprintf(r.stream, "reset refs/tags/%s\nfrom :%d\n\n", name, r.commits)
	r.answers[name] = want
}

// makeRepository writes a repacked repository with timedTag checked out, and its answers beside it.
func makeRepository(dir string, fill func(*repository)) error {
	if _, err := run("", "git", "init", "--quiet", "--initial-branch=main", dir); err != nil {
		return err
	}
	importer := exec.Command("git", "-C", dir, "fast-import", "--quiet")
	importer.Stderr = os.Stderr
	pipe, err := importer.StdinPipe()
	if err == nil {
		err = importer.Start()
	}
	if err != nil {
		return err
	}
	stream := bufio.NewWriter(pipe)
	r := &repository{stream: stream, files: map[string]string{}, answers: map[string]answer{}}
	fill(r)
	answers, err := json.Marshal(r.answers)
	if err := errors.Join(err, stream.Flush(), pipe.Close(), importer.Wait()); err != nil {
		return err
	}
	for _, args := range [][]string{{"repack", "-adq"}, {"checkout", "--quiet", "--force", timedTag}} {
		if _, err := run(dir, "git", args...); err != nil {
			return err
		}
	}
	return os.WriteFile(answersFile(dir), answers, 0o644)
}

func answersFile(dir string) string { return dir + ".expected.json" }
