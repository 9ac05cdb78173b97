package ami

import (
	"io"
	"net/http"
	"strings"
	"testing"

	smithyhttp "github.com/aws/smithy-go/transport/http"

	"pipeline-gen/internal/testkit"
)

func TestARequestBodyCanBeDrainedAfterTheResponse(t *testing.T) {
	const content = "Action=DescribeImages"
	var body io.Reader
	transport := smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
		body = request.Body
		if sent, err := io.ReadAll(body); string(sent) != content {
			t.Errorf("it sent %q (%v)", sent, err)
		}
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})
	request, err := smithyhttp.NewStackRequest().(*smithyhttp.Request).SetStream(strings.NewReader(content))
	testkit.Must(t, err)
	request.ContentLength = int64(len(content))
	_, _, err = smithyhttp.NewClientHandlerWithOptions(plainBodies{transport}).Handle(t.Context(), request)
	testkit.Must(t, err)

	if surplus, err := io.Copy(io.Discard, body); surplus != 0 || err != nil {
		t.Errorf("net/http's last check would find %d bytes and the error %v", surplus, err)
	}
}
