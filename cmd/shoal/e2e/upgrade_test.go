package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// recording is a stopped pipeline as a release left it, and what that release said when it was started again.
// TestRecordRelease makes one.
type recording struct {
	// Name is the pipeline's name. It is as long as any from testenv.Name, so it can be replaced inside packed records.
	Name   string
	Spec   string
	Stored snapshot
	// Resumed is the users once the records that wait in the shard topics have been folded.
	Resumed map[string]answer
	// Later are more source records. Continued and Promoted are the users after them, in the two generations.
	Later               []storedRecord
	Continued, Promoted map[string]answer
}

// answer is the part of a user's lookup that an upgrade must leave as it is.
type answer struct {
	Version  int64
	Segments map[string]string
	Names    map[string]string
	Features map[string]any
}

const (
	recordedUsers     = 90
	recordedCandidate = "recent"
	givenName         = "big baskets"
)

func TestWhatAReleaseStoredOpensWholeAndPublishesNothing(t *testing.T) {
	paths, _ := filepath.Glob("testdata/releases/*.json.gz")
	if len(paths) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			recorded := readRecording(t, path)
			upgrade(newRig(t, recorded.Spec), recorded)
		})
	}
}

func upgrade(r *rig, recorded *recording) {
	servers := r.connect()
	servers.restore(recorded.Stored, recorded.Name)
	published := servers.count(r.ownTopic("changes"))
	wantSilence := func(when string) {
		r.Helper()
		changes := servers.count(r.ownTopic("changes")) - published
		if changes != 0 {
			r.Fatalf("%s, %d changes were published", when, changes)
		}
	}

	_, api := r.runWithAPI()
	r.shoal("wait")
	r.shoal("wait", "--generation", recordedCandidate)
	r.wantUsers("after the upgrade", recorded.Resumed, r.lookUpAll(api))
	wantSilence("after the upgrade")
	if !r.status().Pinned {
		r.Error("the pin is lost")
	}

	// The users are far apart, so a refit on the stored rows and examples has no reason to move anyone.
	r.shoal("unpin")
	wantSilence("after a refit")
	r.shoal("pin")

	onlyFeatures := cmpopts.IgnoreFields(answer{}, "Version", "Segments", "Names")
	servers.produce(renamed(recorded.Later, recorded.Name, r.name))
	r.shoal("wait")
	r.wantUsers("after later records", recorded.Continued, r.lookUpAll(api), onlyFeatures)

	r.shoal("promote", "--generation", recordedCandidate)
	r.waitUntilLive(api, recordedCandidate)
	promoted := r.lookUpAll(api)
	r.wantUsers("after the promotion", recorded.Promoted, promoted, onlyFeatures)
	if name := promoted["u2"].Names["value"]; name != givenName {
		r.Errorf("the segment that was named %q is now %q", givenName, name)
	}
	r.shoal("export", "--out", "out")
	r.wantChangesToMatch("out")
}

func (r *rig) ownTopic(part string) string { return "shoal." + r.name + "." + part }

func (r *rig) wantUsers(when string, want, got map[string]answer, options ...cmp.Option) {
	r.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateApprox(1e-9, 1e-12))...); diff != "" {
		r.Fatalf("%s, the users differ from the release's (-release +now):\n%s", when, diff)
	}
}

// runWithAPI starts the service, and returns the address of its pipeline in the HTTP API.
func (r *rig) runWithAPI() (process *exec.Cmd, api string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	r.ok(listener.Close())
	address := listener.Addr().String()
	return r.run("--listen", address), "http://" + address + "/v1/pipelines/" + r.name
}

// get reports whether the API has what was asked for.
func (r *rig) get(url string, into any) bool {
	r.Helper()
	response, err := http.Get(url)
	r.ok(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.ok(err)
	if response.StatusCode == http.StatusNotFound {
		return false
	}
	if response.StatusCode != http.StatusOK {
		r.Fatalf("%s: %s", url, body)
	}
	r.ok(json.Unmarshal(body, into))
	return true
}

// waitUntilLive outwaits the API's view of the catalog, which may be a moment old.
func (r *rig) waitUntilLive(api, generation string) {
	r.eventually("the API shows the promotion", func() bool {
		var status struct{ Generation string }
		return r.get(api, &status) && status.Generation == generation
	})
}

func (r *rig) lookUpAll(api string) map[string]answer {
	r.Helper()
	users := map[string]answer{}
	for n := range recordedUsers {
		var found answer
		if r.get(fmt.Sprintf("%s/users/u%d", api, n), &found) {
			users[fmt.Sprint("u", n)] = found
		}
	}
	return users
}

func readRecording(t *testing.T, path string) *recording {
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	recorded := &recording{}
	if err := json.NewDecoder(text).Decode(recorded); err != nil {
		t.Fatal(err)
	}
	return recorded
}
