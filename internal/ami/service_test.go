package ami_test

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/graph"
	"pipeline-gen/internal/image"
	"pipeline-gen/internal/packer"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
)

// madeAlready is a Packer whose every run reports the same AMI.
type madeAlready struct {
	image.Builder
	id string
}

func (m madeAlready) Build(context.Context, packer.Template) (packer.Result, error) {
	return packer.Result{AMIs: []record.AMI{{ID: m.id, Region: region, Source: "amazon-ebs.web"}}}, nil
}

// newService returns the image service on the real client, with the one image "web".
func newService(client *ami.Client) *image.Service {
	service := image.New("ops", "/", &graph.Graph{Config: &config.Config{}, Images: []*graph.Image{{Name: "web", Digest: "one"}}}, io.Discard, nil)
	service.Cloud, service.Sleep = client, func(context.Context, time.Duration) error { return nil }
	return service
}

// crowd adds n verified AMIs of one image, of which the last is published.
func crowd(ec2 *scripted, name string, n int) (published *ami.Image) {
	for i := range n {
		published = ec2.add(map[string]string{
			"pipeline-gen:project": "ops", "pipeline-gen:image": name, "pipeline-gen:source": "amazon-ebs.web",
			"pipeline-gen:run": fmt.Sprintf("%020d", i), "pipeline-gen:size": "1", "pipeline-gen:regions": region,
			"pipeline-gen:fingerprint": fmt.Sprintf("v1:%064d", i), "pipeline-gen:commit": strings.Repeat("c", 40),
			"pipeline-gen:build": fmt.Sprint("https://buildkite.example/acme/ops/builds/", i),
		})
	}
	published.Tags["published"] = "true"
	return published
}

func TestLookupsPageAndIgnoreOtherImages(t *testing.T) {
	for _, test := range []struct{ own, others, calls int }{{3, 5000, 1}, {5000, 1, 5}} {
		ec2, client := newScripted(t)
		crowd(ec2, "other", test.others)
		want := crowd(ec2, "web", test.own)
		set, _, err := newService(client).Published(t.Context(), "web")
		testkit.Must(t, err)
		expect(t, "published", set.AMIs[0].ID, want.ID)
		expect(t, "calls", ec2.calls, map[string]int{"DescribeImages": test.calls})
	}
}

func TestBuildOutwaitsEC2(t *testing.T) {
	ec2, client := newScripted(t)
	made := ec2.add(map[string]string{})
	made.State = ami.StatePending
	ec2.script = func(action string, _ url.Values) string {
		switch call := ec2.calls[action]; {
		case action == "CreateTags" && call <= 3:
			return "!InvalidAMIID.NotFound"
		case action == "CreateTags" && call > 4 && made.State == ami.StatePending:
			t.Error("a pending AMI got its fingerprint")
		case action == "DescribeImages" && (call <= 4 || call == 8):
			return "<imagesSet/>"
		case action == "DescribeImages" && call == 7:
			made.State = ami.StateAvailable
		}
		return ""
	}
	service := newService(client)
	service.Packer = madeAlready{id: made.ID}
	outcome, err := service.Build(t.Context(), image.Request{Name: "web"})
	testkit.Must(t, err)
	expect(t, "fingerprint", outcome.Set.Fingerprint, made.Tags["pipeline-gen:fingerprint"])
	expect(t, "reads", ec2.calls["DescribeImages"], 9)
}

func TestATemplateWithTooManyTags(t *testing.T) {
	ec2, client := newScripted(t)
	made := ec2.add(map[string]string{})
	for i := range 48 {
		made.Tags[fmt.Sprint("tag", i)] = "value"
	}
	service := newService(client)
	service.Packer = madeAlready{id: made.ID}
	_, err := service.Build(t.Context(), image.Request{Name: "web"})
	expectError(t, err, "Keep the template's own `tags` to 31")
	expectError(t, err, "The run left us-east-1:"+made.ID)
}

// The memory it reports is the whole process's, with the scripted EC2 and its AMIs.
func BenchmarkLookupAmong5000(b *testing.B) {
	ec2, client := newScripted(b)
	crowd(ec2, "web", 5000)
	service := newService(client)
	for b.Loop() {
		if _, found, err := service.Published(b.Context(), "web"); !found {
			b.Fatal("not found: ", err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "process-MB")
}
