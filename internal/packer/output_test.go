package packer

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/record"
)

const partialFailure = `1798175825,,ui,say,==> amazon-ebs.web: one%!(PACKER_COMMA) two\n==> amazon-ebs.web: three
1798175825,,ui,say,1798175825%!(PACKER_COMMA)evil%!(PACKER_COMMA)artifact%!(PACKER_COMMA)0%!(PACKER_COMMA)id%!(PACKER_COMMA)us-east-1:ami-bad
a plugin printed this, with commas, more than, three
1798175825,img.null.bad,error,Script exited with non-zero exit status: 7
1798175825,,ui,error,--> img.null.bad: Script exited with non-zero exit status: 7
1798175825,img.amazon-ebs.web,artifact,0,builder-id,mitchellh.amazonebs
1798175825,img.amazon-ebs.web,artifact,0,id,us-east-1:ami-3aa0%!(PACKER_COMMA)us-west-2:ami-42d7
1798175825,img.amazon-ebs.web,artifact,0,string,AMIs were created:\nus-east-1: ami-3aa0
1798175825,img.amazon-ebs.web,artifact,1,id,us-east-1:ami-3aa0%!(PACKER_COMMA)us-west-2:ami-42d7
1798175825,amazon-ebsvolume.data,artifact,0,id,us-east-1:vol-11aa%!(PACKER_COMMA)us-east-1:snap-22bb
1798175825,null.ok,artifact,0,id,Null
1798175825,arm,artifact,0,id,eu-west-1:ami-0f`

// parse feeds text to an output in pieces of the given size.
func parse(text string, size int) (*output, string) {
	var log strings.Builder
	out := newOutput(&log, nil)
	lines := &lineWriter{lock: &sync.Mutex{}, handle: out.machineLine}
	for piece := range slices.Chunk([]byte(text), size) {
		_, _ = lines.Write(piece)
	}
	lines.flush()
	out.flush()
	return out, log.String()
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestOutput(t *testing.T) {
	for _, text := range []string{partialFailure, strings.ReplaceAll(partialFailure, "\n", "\r\n")} {
		out, log := parse(text, 7)
		expect(t, "AMIs", out.amis, []record.AMI{
			{ID: "ami-3aa0", Region: "us-east-1", Source: "img.amazon-ebs.web"},
			{ID: "ami-42d7", Region: "us-west-2", Source: "img.amazon-ebs.web"},
			{ID: "ami-0f", Region: "eu-west-1", Source: "arm"},
		})
		expect(t, "errors", out.errorText(), "--> img.null.bad: Script exited with non-zero exit status: 7")
		expect(t, "log", log, `==> amazon-ebs.web: one, two
==> amazon-ebs.web: three
1798175825,evil,artifact,0,id,us-east-1:ami-bad
a plugin printed this, with commas, more than, three
--> img.null.bad: Script exited with non-zero exit status: 7
`)
	}
}

func TestAnEndlessLineIsCut(t *testing.T) {
	out, log := parse(strings.Repeat("x", 3*maxLine)+"\n1,web,artifact,0,id,us-east-1:ami-1\n", 32<<10)
	expect(t, "log length", len(log), maxLine+1)
	expect(t, "AMIs after it", len(out.amis), 1)
}

func FuzzOutput(f *testing.F) {
	f.Add(partialFailure, uint8(0))
	f.Add("1,,artifact,\n,,,\n1,a,artifact,0,id,:ami-,r:ami-1,r:ami-1\n\n", uint8(3))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		whole, wholeLog := parse(text, len(text)+1)
		pieces, piecesLog := parse(text, int(size)+1)
		expect(t, "AMIs, read in pieces", pieces.amis, whole.amis)
		expect(t, "log, read in pieces", piecesLog, wholeLog)
		seen := map[string]bool{}
		for _, found := range whole.amis {
			if seen[found.ID] || !strings.HasPrefix(found.ID, "ami-") || !strings.Contains(text, found.Region+":"+found.ID) {
				t.Fatalf("%+v is repeated, or is not in the output", found)
			}
			seen[found.ID] = true
		}
	})
}
