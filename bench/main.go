// Command bench times `pipeline-gen generate` on generated monorepos, beside
// the peers that are on PATH. Run it from the project's root: go run ./bench
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"text/tabwriter"
)

func main() {
	runs := flag.Int("runs", 5, "timed runs of each command")
	keep := flag.String("dir", "", "keep the repositories in this `directory`, and reuse them")
	makeOnly := flag.String("make", "", "only make one repository, in this `directory`")
	scale := flag.Int("scale", 1, "with -make: hundreds of stacks")
	terragrunt := flag.Bool("terragrunt", false, "with -make: add a terragrunt.hcl to each stack")
	flag.Parse()
	var err error
	if *makeOnly != "" {
		err = makeRepository(*makeOnly, max(*scale, 1), *terragrunt)
	} else {
		err = benchmark(*keep, max(*runs, 1))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmark(dir string, runs int) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "pipeline-gen-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	b := bench{dir: dir, binary: filepath.Join(dir, "pipeline-gen")}
	if _, err := run("", "go", "build", "-o", b.binary, "./cmd/pipeline-gen"); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, medians of %d runs\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runs)
	var ours []sample
	for _, scale := range []int{1, 10} {
		contenders, err := b.prepare(scale)
		if err == nil {
			err = race(contenders, runs)
		}
		if err != nil {
			return err
		}
		if err := report(scale, contenders); err != nil {
			return err
		}
		ours = append(ours, contenders[0].median())
	}
	fmt.Printf("\nTen times the repository: %.1f times the time, %.1f times the memory\n",
		float64(ours[1].wall)/float64(ours[0].wall), ours[1].megabytes/ours[0].megabytes)
	return nil
}

type bench struct{ dir, binary string }

// prepare makes the repositories of one size, checks the answers, and returns the contenders, pipeline-gen first.
func (b bench) prepare(scale int) ([]*contender, error) {
	plain, err := b.repository(scale, false)
	if err != nil {
		return nil, err
	}
	borrowed := plain + "-reference"
	if _, err := os.Stat(borrowed); err != nil {
		if _, err := run("", "git", "clone", "--quiet", "--branch", "module", "--reference", plain, "file://"+plain, borrowed); err != nil {
			return nil, err
		}
	}
	generate := []string{b.binary, "generate", "--base", "HEAD~1"}
	contenders := []*contender{{name: "pipeline-gen", dir: plain, command: generate}, {name: "  in a --reference clone", dir: borrowed, command: generate}}
	if onPath("terramate") {
		contenders = append(contenders, &contender{name: "Terramate", dir: plain, command: []string{"terramate", "list", "--changed", "-B", "HEAD~1"}})
	}
	if onPath("terragrunt") {
		// Each peer is timed without the other's burden: only Terragrunt gets these files.
		units, err := b.repository(scale, true)
		if err != nil {
			return nil, err
		}
		contenders = append(contenders, &contender{name: "Terragrunt", dir: units, command: []string{"terragrunt", "find", "--filter", "[HEAD~1...HEAD]"}})
	}
	answers, err := readAnswers(plain)
	if err != nil {
		return nil, err
	}
	for _, c := range contenders {
		if err := c.judge(answers["module"]); err != nil {
			return nil, err
		}
	}
	return contenders, checkAnswers(b.binary, plain, answers)
}

func onPath(peer string) bool {
	_, err := exec.LookPath(peer)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is not on PATH, so it is left out\n", peer)
	}
	return err == nil
}

// repository makes one in a process of its own: on Linux, a child's peak memory starts at its parent's.
func (b bench) repository(scale int, terragrunt bool) (string, error) {
	dir := filepath.Join(b.dir, fmt.Sprintf("stacks-%d", 100*scale))
	if terragrunt {
		dir += "-terragrunt"
	}
	if _, err := os.Stat(answersFile(dir)); err == nil {
		return dir, nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	fmt.Fprintln(os.Stderr, "making", dir)
	_, err = run("", self, "-make", dir, fmt.Sprint("-scale=", scale), fmt.Sprint("-terragrunt=", terragrunt))
	return dir, err
}

func report(scale int, contenders []*contender) error {
	fmt.Println()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d stacks\twall\tCPU\tpeak memory\twall ratio\tanswer\n", 100*scale)
	for _, c := range contenders {
		m := c.median()
		fmt.Fprintf(table, "%s\t%.3f s\t%.3f s\t%.0f MB\t%.2f\t%s\n",
			c.name, m.wall.Seconds(), m.cpu.Seconds(), m.megabytes, float64(m.wall)/float64(contenders[0].median().wall), c.verdict)
	}
	return table.Flush()
}
