package ami_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"testing"
	"time"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/moto"
)

const region = moto.Region

func TestSearchMatchesExactly(t *testing.T) {
	ec2, client := newScripted(t)
	tags := map[string]string{"project": `a*\b`}
	want := ec2.add(tags)
	ec2.add(map[string]string{"project": "axxb"})
	ec2.add(tags).State = "deregistered"

	found, err := client.Search(t.Context(), region, tags)
	testkit.Must(t, err)
	expect(t, "found", found, []ami.Image{{
		ID: want.ID, Region: region, State: "available", Tags: tags,
		Created: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Snapshots: []string{"snap-1"},
	}})
}

func TestDescribe(t *testing.T) {
	ec2, client := newScripted(t)
	ids := []string{"ami-dead"}
	for range 250 {
		ids = append(ids, ec2.add(nil).ID)
	}
	for _, test := range []struct {
		ids  []string
		want int
	}{{nil, 0}, {ids, 250}} {
		found, err := client.Describe(t.Context(), region, test.ids)
		testkit.Must(t, err)
		expect(t, "found", len(found), test.want)
	}

	ec2.script = func(string, url.Values) string {
		return `<imagesSet><item><imageId>a</imageId><deregistrationProtection>enabled-with-cooldown</deregistrationProtection></item>
			<item><imageId>b</imageId><deregistrationProtection>disabled</deregistrationProtection></item></imagesSet>`
	}
	found, err := client.Describe(t.Context(), region, []string{"a", "b"})
	testkit.Must(t, err)
	expect(t, "protected", []bool{found[0].Protected, found[1].Protected}, []bool{true, false})
}

func TestThrottlingIsRiddenOut(t *testing.T) {
	ec2, client := newScripted(t)
	image := ec2.add(map[string]string{"a": "old", "b": "old"})
	ec2.script = func(action string, _ url.Values) string {
		if ec2.calls[action] <= 6 {
			return "!RequestLimitExceeded"
		}
		return ""
	}
	testkit.Must(t, client.Tag(t.Context(), region, image.ID, map[string]string{"a": "new"}))
	testkit.Must(t, client.Untag(t.Context(), region, image.ID, "b"))
	expect(t, "tags", image.Tags, map[string]string{"a": "new"})
}

func TestErrorsGiveTheWayOut(t *testing.T) {
	ec2, client := newScripted(t)
	if err := client.Untag(t.Context(), region, "ami-dead", "a"); !errors.Is(err, ami.ErrNotFound) {
		t.Errorf("an unknown AMI gave %v", err)
	}
	for code, want := range map[string]string{
		"UnauthorizedOperation": "Allow ec2:DescribeImages",
		"AuthFailure":           "Renew the AWS credentials",
		"RequestLimitExceeded":  "Retry later",
		"Unheard":               "ec2:DescribeImages in us-east-1: api error Unheard: scripted",
	} {
		ec2.script = func(string, url.Values) string { return "!" + code }
		_, err := client.Search(t.Context(), region, nil)
		expectError(t, err, want)
	}
}

func TestMissingConfiguration(t *testing.T) {
	ec2, _ := newScripted(t)
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"} {
		testkit.Must(t, os.Unsetenv(name))
	}
	// The SDK fixes the default paths of these when the process starts.
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	client := &ami.Client{}
	defaultRegion, err := client.DefaultRegion(t.Context())
	testkit.Must(t, err)
	expect(t, "default region", defaultRegion, "")
	_, err = client.Search(t.Context(), region, nil)
	expectError(t, err, "no AWS credentials were found")

	t.Setenv("AWS_PROFILE", "mistyped")
	_, err = (&ami.Client{}).Search(t.Context(), region, nil)
	expectError(t, err, "Check AWS_PROFILE")
	expect(t, "calls", len(ec2.calls), 0)
}

func TestDeleteAccountsForEverySnapshot(t *testing.T) {
	ec2, client := newScripted(t)
	var asked []string
	ec2.script = func(action string, form url.Values) string {
		switch action {
		case "DeregisterImage":
			expect(t, "DeleteAssociatedSnapshots", form.Get("DeleteAssociatedSnapshots"), "true")
			return "<deleteSnapshotResultSet><item><snapshotId>deleted</snapshotId><returnCode>success</returnCode></item>" +
				"<item><snapshotId>skipped</snapshotId><returnCode>skipped</returnCode></item></deleteSnapshotResultSet>"
		case "DescribeImages":
			return "<imagesSet><item><imageId>ami-2</imageId><blockDeviceMapping><item><ebs><snapshotId>shared</snapshotId></ebs></item></blockDeviceMapping></item></imagesSet>"
		}
		asked = append(asked, form.Get("SnapshotId"))
		return map[string]string{"gone": "!InvalidSnapshot.NotFound", "used": "!InvalidSnapshot.InUse", "denied": "!UnauthorizedOperation"}[form.Get("SnapshotId")]
	}
	image := ami.Image{ID: "ami-1", Region: region, Snapshots: []string{"deleted", "skipped", "shared", "gone", "used", "left"}}
	testkit.Must(t, client.Delete(t.Context(), image))
	expect(t, "snapshots deleted one by one", asked, []string{"gone", "used", "left"})

	image.Snapshots = []string{"denied"}
	expectError(t, client.Delete(t.Context(), image), "its snapshot denied is left to delete by hand")
}

func TestAReplyThatIsNotEC2sIsAFailedLookup(t *testing.T) {
	for _, body := range []string{"", "<html><body>Sign in</body></html>", `{"images": []}`} {
		_, client := newScripted(t)
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		t.Cleanup(proxy.Close)
		t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
		_, err := client.Search(t.Context(), region, nil)
		expectError(t, err, "not one of AWS's")
	}
}
