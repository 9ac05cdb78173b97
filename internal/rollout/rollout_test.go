package rollout

import (
	"context"
	"errors"
	"strings"
	"testing"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/record"
)

func TestCheck(t *testing.T) {
	onNew, onOld := ami.Host{ID: "i-1", AMI: "ami-new", Healthy: true}, ami.Host{ID: "i-2", AMI: "ami-old", Healthy: true}
	protected, standby, sick := ami.Host{ID: "i-3", AMI: "ami-old", Protected: true}, ami.Host{ID: "i-4", AMI: "ami-old", Standby: true}, ami.Host{ID: "i-5", AMI: "ami-new"}
	group := func(id, status string, hosts ...ami.Host) *ami.Group {
		return &ami.Group{ARN: "arn:aws:autoscaling:us-east-1:111111111111:web", Refresh: ami.Refresh{ID: id, Status: status, Reason: "AWS says why.", Percent: 40, Left: 3}, Hosts: hosts}
	}
	for name, test := range map[string]struct {
		group  *ami.Group
		err    error
		mended bool
		want   Standing
		text   string
	}{
		"succeeded":                       {group: group("2", "Successful", onNew), want: Done, text: "group web runs ami-new"},
		"no hosts":                        {group: group("2", "Successful"), want: Unproven, text: "has no hosts"},
		"in progress":                     {group: group("2", "InProgress", onOld), want: UnderWay, text: "40% refreshed, with 3 left"},
		"a status that is new to us":      {group: group("2", "Simmering", onNew), want: UnderWay},
		"replaced by someone else's":      {group: group("3", "Pending", onOld), want: UnderWay},
		"failed":                          {group: group("2", "Failed", onOld), want: Failed, text: "failed: AWS says why"},
		"canceled":                        {group: group("2", "Cancelled", onOld), want: Failed, text: "was canceled"},
		"rolled back":                     {group: group("2", "RollbackSuccessful", onOld), want: Failed, text: "was rolled back"},
		"failed with its hosts replaced":  {group: group("2", "Failed", onNew), want: Failed},
		"mended by hand":                  {group: group("2", "Failed", onNew), mended: true, want: Done},
		"not mended: a host is unhealthy": {group: group("2", "Failed", sick), mended: true, want: Failed},
		"not mended: a host is old":       {group: group("2", "Failed", onNew, onOld), mended: true, want: Failed},
		"not mended, six weeks later":     {group: group("", "", onOld), mended: true, want: Failed},
		"succeeded on another AMI":        {group: group("2", "Successful", onOld), want: Failed, text: "i-2 (ami-old)"},
		"skipped hosts":                   {group: group("2", "Successful", onNew, protected, standby), want: Unproven, text: "i-3 (protected), i-4 (on standby)"},
		"only an earlier refresh":         {group: group("1", "Failed", onOld), want: Unproven, text: "started no instance refresh"},
		"denied":                          {err: ami.ErrDenied, want: Unproven, text: "cannot be seen"},
		"not there":                       {want: Unproven, text: "cannot be seen"},
		"another account's namesake":      {group: &ami.Group{ARN: "arn:aws:autoscaling:us-east-1:222222222222:web"}, want: Unproven, text: "not of its account"},
	} {
		look := func(context.Context, record.Rollout) (*ami.Group, error) { return test.group, test.err }
		got, err := Check(t.Context(), look, []record.Rollout{{Group: "web", Account: "111111111111", AMI: "ami-new", Was: "ami-old", After: "1"}}, test.mended)
		if err != nil || got.Standing != test.want || !strings.Contains(got.Text, test.text) {
			t.Errorf("%s: got %+v, %v; want %d with %q", name, got, err, test.want, test.text)
		}
	}
}

func TestTheWorstGroupDecides(t *testing.T) {
	throttled := errors.New("throttled")
	look := func(_ context.Context, r record.Rollout) (*ami.Group, error) {
		if r.Group == "" {
			return nil, throttled
		}
		return &ami.Group{Refresh: ami.Refresh{ID: "1", Status: r.Group}}, nil
	}
	rollouts := []record.Rollout{{Group: "Successful"}, {Group: "Failed"}, {Group: "InProgress"}}
	if got, _ := Check(t.Context(), look, rollouts, false); got.Standing != Failed || strings.Contains(got.Text, "InProgress") {
		t.Errorf("got %+v", got)
	}
	if _, err := Check(t.Context(), look, []record.Rollout{{}}, false); !errors.Is(err, throttled) {
		t.Errorf("throttling gives %v", err)
	}
}
