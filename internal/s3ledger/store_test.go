package s3ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"pipeline-gen/internal/ami"
	"pipeline-gen/internal/bucket"
	"pipeline-gen/internal/config"
	"pipeline-gen/internal/notice"
	"pipeline-gen/internal/record"
	"pipeline-gen/internal/testkit"
	"pipeline-gen/internal/testkit/moto"
)

var web = record.StackItem("stacks/web").ID()

// onMoto is a bucket in moto, behind a relay that counts requests and may answer one itself.
type onMoto struct {
	*moto.Account
	requests  atomic.Int64
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler) bool
}

func newMoto(t testing.TB) *onMoto {
	m := &onMoto{Account: moto.NewAccount(t)}
	m.CreateBucket("acme")
	target, err := url.Parse(m.URL)
	testkit.Must(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m.requests.Add(1); m.intercept == nil || !m.intercept(w, r, next) {
			next.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(relay.Close)
	for name, value := range testkit.NewEnv(t).With(m.Env(), testkit.Env{"AWS_ENDPOINT_URL": relay.URL}) {
		if strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, value)
		}
	}
	return m
}

func open(pipeline string) *Store {
	return &Store{Bucket: &bucket.Client{Name: "acme", AWS: &ami.Client{}}, Home: config.Ledger{URL: "s3://acme/ledger"}, Keys: record.Keys{Project: "ops"}, Pipeline: pipeline}
}

func settled(id record.ID, build int) record.Entry {
	return record.Entry{ID: id, Place: record.Place{Name: id.Item().Name}, Phase: record.Settled, Build: record.BuildRef{Number: build}, Newest: build, Revision: int64(build)}
}

// generate reads the ledger and carries it, as a deploy build does.
func generate(t testing.TB, store *Store, build int) *record.Ledger {
	t.Helper()
	ledger, err := store.Read(t.Context())
	testkit.Must(t, err)
	ledger.CarriedBy, ledger.Tip.Commit, ledger.Baseline = build, "c0ffee", record.DeployBuild{Build: build, Commit: "c0ffee"}
	testkit.Must(t, store.Carry(t.Context(), ledger))
	return ledger
}

func TestOfManyWritersOfOneEntryOneWins(t *testing.T) {
	newMoto(t)
	for round := range 3 {
		var winners atomic.Int64
		var writers sync.WaitGroup
		for writer := range 6 {
			writers.Go(func() {
				entry := settled(web, round+1)
				entry.By = fmt.Sprint("person ", writer)
				if err := open("").Put(t.Context(), entry, int64(round)); err == nil {
					winners.Add(1)
				} else if !errors.Is(err, record.ErrWrittenMeanwhile) {
					t.Error(err)
				}
			})
		}
		if writers.Wait(); winners.Load() != 1 {
			t.Fatalf("round %d had %d winners", round, winners.Load())
		}
	}
}

func TestAWriteOutlastsALostReplyAndARace(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"lost reply": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusInternalServerError)
		},
		"409": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			http.Error(w, "<Error><Code>ConditionalRequestConflict</Code></Error>", http.StatusConflict)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMoto(t)
			var spoiled atomic.Bool
			m.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) bool {
				first := r.Method == http.MethodPut && !spoiled.Swap(true)
				if first {
					answer(w, r, next)
				}
				return first
			}
			testkit.Must(t, open("").Put(t.Context(), settled(web, 1), 0))
			if entry, _, err := open("").Newest(t.Context(), record.Entry{ID: web}); err != nil || entry.Revision != 1 {
				t.Errorf("got %+v, %v", entry, err)
			}
		})
	}
}

func TestAnObjectThatCannotBeReadIsDoubtAndIsNeverOverwritten(t *testing.T) {
	m, store := newMoto(t), open("")
	testkit.Must(t, store.Put(t.Context(), settled(web, 1), 0))
	generate(t, store, 1)
	path := "acme/" + store.key(store.nameOf(web))
	whole, _ := m.Object(path)
	for content, want := range map[string]string{
		"": "cannot be read", whole[:len(whole)/2]: "cannot be read", "{}": "not what pipeline-gen writes",
		strings.Replace(whole, "stacks/web", "stacks/other", 1): "not what pipeline-gen writes", `{"version": 2, "entry": []}`: "has format 2",
	} {
		m.PutObject(path, content)
		if why := generate(t, store, 2).Doubted[web]; !strings.Contains(why.Text, want) {
			t.Errorf("%q gives the doubt %q, want %q", content, why, want)
		}
		_, _, readErr := store.Newest(t.Context(), record.Entry{ID: web})
		for _, err := range []error{readErr, store.Put(t.Context(), settled(web, 2), 1), store.Remark(t.Context(), record.Remarks{ID: web})} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %v, want %q", content, err, want)
			}
		}
		if now, _ := m.Object(path); now != content {
			t.Errorf("%q was overwritten", content)
		}
	}

	m.DeleteObject(path)
	for range 2 {
		if ledger := generate(t, store, 3); ledger.Doubted[web].Kind != notice.EntryGone || ledger.Entry(web).Newest != 1 {
			t.Errorf("a deleted object gives %v and %+v", ledger.Doubted, ledger.Entry(web))
		}
	}
	testkit.Must(t, store.Put(t.Context(), settled(web, 3), 1))
	if doubted := generate(t, store, 4).Doubted; len(doubted) > 0 {
		t.Errorf("the doubt outlasts a write: %v", doubted)
	}

	m.PutObject("acme/"+store.key(headName), "")
	if _, err := store.Read(t.Context()); !errors.Is(err, record.ErrDamaged) || !errors.Is(store.Carry(t.Context(), record.NewLedger()), record.ErrDamaged) {
		t.Errorf("an empty head gives %v", err)
	}
}

func TestADenialOrAMissingBucketIsAnErrorWithItsWayOut(t *testing.T) {
	m, store := newMoto(t), open("")
	store.Bucket = &bucket.Client{Name: "other", AWS: &ami.Client{}}
	if _, err := store.Read(t.Context()); !errors.Is(err, bucket.ErrNoBucket) {
		t.Errorf("a missing bucket gives %v", err)
	}
	m.intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		return true
	}
	if _, err := open("").Read(t.Context()); err == nil || !strings.Contains(err.Error(), "Allow s3:GetObject") {
		t.Errorf("a denial gives %v", err)
	}
}

func TestABucketInAnotherRegionIsFound(t *testing.T) {
	newMoto(t).intercept = func(w http.ResponseWriter, r *http.Request, _ http.Handler) bool {
		elsewhere := !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/")
		if elsewhere {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			http.Error(w, "<Error><Code>PermanentRedirect</Code></Error>", http.StatusMovedPermanently)
		}
		return elsewhere
	}
	testkit.Must(t, open("").Put(t.Context(), settled(web, 1), 0))
}

func TestAReadFetchesOnlyWhatHasChanged(t *testing.T) {
	m, store := newMoto(t), open("")
	for i := range 20 {
		testkit.Must(t, store.Put(t.Context(), settled(record.StackItem(fmt.Sprint("stack-", i)).ID(), 1), 0))
	}
	generate(t, store, 1)
	testkit.Must(t, store.Put(t.Context(), settled(web, 2), 0))
	m.requests.Store(0)
	if ledger, err := open("").Read(t.Context()); err != nil || len(ledger.Entries) != 21 || m.requests.Load() != 3 {
		t.Errorf("%d requests gave %d entries, %v", m.requests.Load(), len(ledger.Entries), err)
	}
}

func TestAStateThatWasWrittenAfterItsEntryIsInDoubt(t *testing.T) {
	m, store := newMoto(t), open("")
	m.PutObject("acme/web.tfstate", "{}")
	for revision, age := range []time.Duration{time.Minute, -time.Minute} {
		entry := settled(web, revision+1)
		entry.Address, entry.At = "s3://acme/web.tfstate", time.Now().Add(-age)
		testkit.Must(t, store.Put(t.Context(), entry, int64(revision)))
		if doubted := generate(t, store, 1).Doubted[web].Kind == notice.StateWritten; doubted != (age > 0) {
			t.Errorf("an entry of age %s is doubted: %t", age, doubted)
		}
	}
}

func TestAPipelineThatWasMadeAnewIsNotSupersededByTheOldOnesBuilds(t *testing.T) {
	newMoto(t)
	testkit.Must(t, open("old").Put(t.Context(), settled(web, 500), 0))
	generate(t, open("old"), 500)
	for pipeline, want := range map[string]int{"old": 500, "": 500, "new": 0} {
		if entry, _, err := open(pipeline).Newest(t.Context(), record.Entry{ID: web}); err != nil || entry.Newest != want || !entry.IsSettled() {
			t.Errorf("pipeline %q finds %+v, %v", pipeline, entry, err)
		}
	}
	generate(t, open("new"), 1)
	if ledger, err := open("new").Read(t.Context()); err != nil || ledger.Baseline.Build != 1 || ledger.Entry(web).Newest != 0 {
		t.Errorf("after its first build it finds %+v, %v", ledger, err)
	}
}

// The samples are what format 1 stored. They must never be regenerated.
func TestTheSamplesOpenWhole(t *testing.T) {
	m, store := newMoto(t), open("")
	for name, file := range map[string]string{headName: "v1-head.json", store.nameOf(web): "v1-entry.json"} {
		sample, err := os.ReadFile("testdata/" + file)
		testkit.Must(t, err)
		m.PutObject("acme/"+store.key(name), string(sample))
		o, err := store.get(t.Context(), name)
		testkit.Must(t, err)
		again, err := json.Marshal(o)
		var was, now any
		testkit.Must(t, errors.Join(err, json.Unmarshal(sample, &was), json.Unmarshal(again, &now)))
		if diff := cmp.Diff(was, now); diff != "" {
			t.Errorf("%s opens with a difference:\n%s", file, diff)
		}
	}
	if got := store.url(store.nameOf(web)); got != "s3://acme/ledger/ops-27527afe83/entries/stack-stacks-web-5ad70980a0.json" {
		t.Errorf("an entry's object is now %s", got)
	}
}

// slowBucket is in memory, and takes 30 ms for each request.
type slowBucket struct {
	objects  map[string][]byte
	requests atomic.Int64
}

func (b *slowBucket) wait() { b.requests.Add(1); time.Sleep(30 * time.Millisecond) }

func (b *slowBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.wait()
	key := strings.TrimPrefix(r.URL.Path, "/acme/")
	if !r.URL.Query().Has("list-type") {
		if w.Header().Set("ETag", `"1"`); b.objects[key] == nil {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		}
		_, _ = w.Write(b.objects[key])
		return
	}
	// Real pages hold 1,000 keys. One more wait stands for the second.
	b.wait()
	fmt.Fprint(w, "<ListBucketResult>")
	for key := range b.objects {
		if strings.HasPrefix(key, r.URL.Query().Get("prefix")) {
			fmt.Fprintf(w, `<Contents><Key>%s</Key><ETag>"1"</ETag></Contents>`, key)
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

// BenchmarkRead reads 1,300 entries through the SDK: once all have changed since the last build, and once none has.
func BenchmarkRead(b *testing.B) {
	slow, store := &slowBucket{objects: map[string][]byte{}}, open("")
	server := httptest.NewServer(slow)
	defer server.Close()
	for name, value := range moto.AccountAt(b, server.URL).Env().With(testkit.Env{"AWS_EC2_METADATA_DISABLED": "true"}) {
		b.Setenv(name, value)
	}
	sample, err := os.ReadFile("testdata/v1-entry.json")
	testkit.Must(b, err)
	for i := range 1300 {
		id := record.StackItem(fmt.Sprint("stacks/service-", i)).ID()
		slow.objects[store.key(store.nameOf(id))] = []byte(strings.ReplaceAll(string(sample), string(web), string(id)))
	}
	var ledger *record.Ledger
	read := func(b *testing.B) {
		slow.requests.Store(0)
		for b.Loop() {
			if ledger, err = store.Read(context.Background()); err != nil || len(ledger.Entries) != 1300 {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(slow.requests.Load())/float64(b.N), "requests/op")
	}
	b.Run("all changed", read)
	slow.objects[store.key(headName)], _ = json.Marshal(object{Version: version, Ledger: ledger, Folded: store.folded})
	b.Run("none changed", read)
}
