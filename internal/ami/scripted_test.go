package ami_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/moto"
)

// scripted is an EC2 on loopback that does what moto does not: it pages, lags and refuses.
type scripted struct {
	lock   sync.Mutex
	images []*ami.Image
	calls  map[string]int
	// script answers first, with XML or "!ErrorCode". "" leaves the request to the built-in actions.
	script func(action string, form url.Values) string
}

func newScripted(t testing.TB) (*scripted, *ami.Client) {
	s := &scripted{calls: map[string]int{}, script: func(string, url.Values) string { return "" }}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	testkit.NewEnv(t).With(testkit.Env{
		"AWS_ENDPOINT_URL": server.URL, "AWS_REGION": moto.Region, "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret",
	}).Apply(t)
	return s, ami.NewImpatientClient()
}

func (s *scripted) add(tags map[string]string) *ami.Image {
	s.lock.Lock()
	defer s.lock.Unlock()
	image := &ami.Image{ID: fmt.Sprintf("ami-%017x", len(s.images)+1), State: ami.StateAvailable, Tags: tags}
	s.images = append(s.images, image)
	return image
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.lock.Lock()
	defer s.lock.Unlock()
	// SSM speaks JSON. A script sees its request as the form's one value.
	if action, isSSM := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AmazonSSM."); isSSM {
		request, _ := io.ReadAll(r.Body)
		body := s.script(action, url.Values{"JSON": {string(request)}})
		if code, failed := strings.CutPrefix(body, "!"); failed {
			w.WriteHeader(http.StatusBadRequest)
			body = `"__type": "` + code + `"`
		}
		fmt.Fprintf(w, "{%s}", body)
		return
	}
	action := r.FormValue("Action")
	s.calls[action]++
	body := s.script(action, r.Form)
	if body == "" {
		body = s.builtIn(action, r.Form)
	}
	if code, failed := strings.CutPrefix(body, "!"); failed {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<Response><Errors><Error><Code>%s</Code><Message>scripted</Message></Error></Errors></Response>", code)
		return
	}
	if strings.Contains(r.Header.Get("Authorization"), "/autoscaling/") {
		body = fmt.Sprintf("<%sResult>%s</%[1]sResult>", action, body)
	}
	fmt.Fprintf(w, "<%sResponse>%s</%[1]sResponse>", action, body)
}

func (s *scripted) builtIn(action string, form url.Values) string {
	if action == "DescribeImages" {
		return s.describeImages(form)
	}
	if action != "CreateTags" && action != "DeleteTags" {
		return ""
	}
	at := slices.IndexFunc(s.images, func(image *ami.Image) bool { return image.ID == form.Get("ResourceId.1") })
	if at < 0 {
		return "!InvalidAMIID.NotFound"
	}
	tags, keys, values := s.images[at].Tags, numbered(form, "Tag.%d.Key"), numbered(form, "Tag.%d.Value")
	if action == "CreateTags" && len(tags)+len(keys) > 50 {
		return "!TagLimitExceeded"
	}
	for i, key := range keys {
		if action == "DeleteTags" {
			delete(tags, key)
		} else {
			tags[key] = values[i]
		}
	}
	return ""
}

func numbered(form url.Values, format string) (values []string) {
	for n := 1; form.Has(fmt.Sprintf(format, n)); n++ {
		values = append(values, form.Get(fmt.Sprintf(format, n)))
	}
	return values
}

func (s *scripted) describeImages(form url.Values) string {
	matches := slices.Clone(s.images)
	for i, name := range numbered(form, "Filter.%d.Name") {
		patterns := numbered(form, fmt.Sprintf("Filter.%d.Value.%%d", i+1))
		if len(patterns) > 200 {
			return "!FilterLimitExceeded"
		}
		matches = slices.DeleteFunc(matches, func(image *ami.Image) bool {
			value := image.ID
			if key, isTag := strings.CutPrefix(name, "tag:"); isTag {
				value = image.Tags[key]
			}
			return !slices.ContainsFunc(patterns, func(pattern string) bool { matched, _ := path.Match(pattern, value); return matched })
		})
	}
	size, err := strconv.Atoi(form.Get("MaxResults"))
	if err != nil || form.Get("Owner.1") != "self" {
		return "!UnboundedRequest"
	}
	start, _ := strconv.Atoi(form.Get("NextToken"))
	var page strings.Builder
	page.WriteString("<imagesSet>")
	for _, image := range matches[start:min(start+size, len(matches))] {
		fmt.Fprintf(&page, "<item><imageId>%s</imageId><imageState>%s</imageState><creationDate>2026-01-02T03:04:05.000Z</creationDate>", image.ID, image.State)
		page.WriteString("<blockDeviceMapping><item><ebs><snapshotId>snap-1</snapshotId></ebs></item><item><virtualName>ephemeral0</virtualName></item></blockDeviceMapping><tagSet>")
		for key, value := range image.Tags {
			fmt.Fprintf(&page, "<item><key>%s</key><value>%s</value></item>", key, value)
		}
		page.WriteString("</tagSet></item>")
	}
	page.WriteString("</imagesSet>")
	if start+size < len(matches) {
		fmt.Fprintf(&page, "<nextToken>%d</nextToken>", start+size)
	}
	return page.String()
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
