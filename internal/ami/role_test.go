package ami

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/moto"
)

func TestARoleThatCannotBeAssumedIsCalledThat(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not authorized to perform: sts:AssumeRole</Message></Error></ErrorResponse>")
	}))
	defer server.Close()
	testkit.NewEnv(t).With(moto.AccountAt(t, server.URL).Env()).Apply(t)
	_, err := (&Client{Role: "arn:aws:iam::111111111111:role/images"}).Search(t.Context(), moto.Region, nil)
	// ErrDenied would let a search pass over the region.
	if err == nil || errors.Is(err, ErrDenied) || !strings.Contains(err.Error(), "the role arn:aws:iam::111111111111:role/images cannot be assumed") {
		t.Errorf("got %v", err)
	}
}

func TestABaseIsReadFromAParameter(t *testing.T) {
	account := moto.NewAccount(t)
	testkit.NewEnv(t).With(account.Env()).Apply(t)
	account.RegisterImage("other")
	id, client := account.RegisterImage("os"), &Client{}
	query := Query{Parameter: "/os"}
	if _, err := client.Base(t.Context(), moto.Region, query); err == nil || !strings.Contains(err.Error(), "reading the parameter /os") {
		t.Errorf("with no parameter: got %v", err)
	}
	cfg, err := client.Config(t.Context(), moto.Region)
	testkit.Must(t, err)
	_, err = ssm.NewFromConfig(cfg).PutParameter(t.Context(), &ssm.PutParameterInput{Name: &query.Parameter, Value: &id, Type: "String"})
	testkit.Must(t, err)
	if base, err := client.Base(t.Context(), moto.Region, query); err != nil || base.ID != id {
		t.Errorf("got %s, %v, want %s", base.ID, err, id)
	}
}

func TestAnEndpointThatCannotListReferencesIsToldFromOneThatFails(t *testing.T) {
	account := moto.NewAccount(t)
	testkit.NewEnv(t).With(account.Env()).Apply(t)
	atOnce := retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
	if _, err := (&Client{backoff: atOnce}).Reference(t.Context(), moto.Region, account.RegisterImage("os")); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("from moto: got %v", err)
	}
	for body, want := range map[string]string{
		"<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>":                                                             "throttling",
		"<DescribeImageReferencesResponse><imageReferenceSet><item><arn>arn:parameter/os</arn></item></imageReferenceSet></DescribeImageReferencesResponse>": "arn:parameter/os",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if want == "throttling" {
				w.WriteHeader(http.StatusBadRequest)
			}
			fmt.Fprint(w, body)
		}))
		t.Setenv("AWS_ENDPOINT_URL", server.URL)
		arn, err := (&Client{backoff: atOnce}).Reference(t.Context(), moto.Region, "ami-1")
		if server.Close(); !strings.Contains(fmt.Sprint(arn, err), want) {
			t.Errorf("got %q, %v, want %s", arn, err, want)
		}
	}
}
