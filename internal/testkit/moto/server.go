package moto

import (
	"pipeline-gen/internal/testkit"

	"bufio"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// shared is the one server of this test process: it takes seconds to start.
var shared struct {
	once sync.Once
	url  *url.URL
	err  error
	// lifeline is held open, and never written, for as long as moto should run.
	lifeline io.Closer
}

// untilStdinCloses stops moto when the test process ends, however it ends, so no package needs a TestMain.
const untilStdinCloses = `{ "$@" & server=$!; exec >/dev/null 2>&1; read -r _; kill "$server"; } 2>&1`

var listening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)`)

func motoURL(t testing.TB) *url.URL {
	t.Helper()
	server, env := testkit.Tool(t, "moto_server"), testkit.NewEnv(t)
	shared.once.Do(func() { shared.url, shared.err = startMoto(server, env) })
	testkit.Must(t, shared.err)
	return shared.url
}

func startMoto(server string, env testkit.Env) (*url.URL, error) {
	env = env.With(testkit.Env{"MOTO_EC2_LOAD_DEFAULT_AMIS": "false", "PYTHONUNBUFFERED": "1"})
	cmd := env.Command("/", "sh", "-c", untilStdinCloses, "sh", server, "--host", "127.0.0.1", "--port", "0")
	var err error
	if shared.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var said strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return url.Parse(match[1])
		}
		fmt.Fprintln(&said, lines.Text())
	}
	return nil, fmt.Errorf("moto_server ended before it listened:\n%s", &said)
}
