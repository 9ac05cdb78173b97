package ami

import (
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// plainBodies hides the WriteTo method of the SDK's request bodies. The SDK
// closes a body as soon as the response begins, and net/http may only then check
// it for surplus bytes. A closed body's WriteTo fails that check, which drops
// the connection in the middle of the response; its Read does not.
type plainBodies struct{ aws.HTTPClient }

func (c plainBodies) Do(request *http.Request) (*http.Response, error) {
	if _, ok := request.Body.(io.WriterTo); ok && request.Body != http.NoBody {
		request = request.Clone(request.Context())
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return c.HTTPClient.Do(request)
}
