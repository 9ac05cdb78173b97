package config

import (
	"fmt"
	"path"
	"reflect"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// Ledger says where the ledger lives. With no URL it lives in Buildkite's builds.
type Ledger struct {
	URL    string `key:"url" kind:"bucket"`
	Region string `key:"region" kind:"region"`
	// Role is assumed for the ledger alone.
	Role string `key:"role" kind:"role"`
}

// InS3 reports whether the ledger is in a bucket.
func (l Ledger) InS3() bool { return l.URL != "" }

// Split returns the bucket, and the prefix without a slash at either end.
func (l Ledger) Split() (bucket, prefix string) {
	bucket, prefix, _ = strings.Cut(strings.TrimPrefix(l.URL, "s3://"), "/")
	return bucket, prefix
}

func (l Ledger) String() string {
	if l.InS3() {
		return l.URL
	}
	return "Buildkite's builds"
}

var (
	ledgerShape, _ = declare(reflect.TypeFor[Ledger](), "")
	bucketPattern  = regexp.MustCompile(`^s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(/[^\x00-\x1f${}]*)?$`)
)

// bucketURL gives "s3://b/p/" and "s3://b//p" one spelling, since another URL is another ledger.
func bucketURL(text string) (any, error) {
	match := bucketPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return nil, fmt.Errorf("found %q. Write s3://BUCKET/PREFIX, or leave `ledger` out to keep it in Buildkite", text)
	}
	return "s3://" + path.Join(match[1], path.Clean("/"+match[2])), nil
}

// ledger is a URL, or a mapping that has one.
type ledger struct{}

func (ledger) read(r *reader, where string, n *node) any {
	if n.kind == yaml.ScalarNode {
		url, _ := scalar(bucketURL).read(r, where, n).(string)
		return Ledger{URL: url}
	}
	return decode[Ledger](r.requiring(ledgerShape, where, n, "url"))
}
