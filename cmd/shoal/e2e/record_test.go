package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	release     = flag.String("release", "", "the `PATH` of a released shoal, whose state TestRecordRelease records")
	releaseName = flag.String("release-name", "", "record it as testdata/releases/`NAME`.json.gz")
)

const recordedSpec = `
name: NAME
shards: 3
timezone: Europe/Berlin
sources:
  orders:
    topic: NAME-orders
    user: user
    time: at
    id: {from: order, optional: true}
    fields: {amount: number, shop: text, status: {type: text, default: paid}}
    where: status != "cancelled"
  visits: {topic: NAME-visits, user: user, time: at, fields: {page: text, seconds: number}}
  labels: {topic: NAME-labels, user: user, time: at, fields: {label: text}}
features:
  orders: {source: orders, op: count}
  spend: {source: orders, op: sum, of: amount}
  basket: {source: orders, op: mean, of: amount}
  least: {source: orders, op: min, of: amount}
  most: {source: orders, op: max, of: amount, window: 2 months}
  warmth: {source: orders, op: sum, of: amount, half_life: 30d}
  first_shop: {source: orders, op: first, of: shop}
  last_amount: {source: orders, op: last, of: amount}
  silence: {source: orders, op: days_since_last}
  shops: {source: orders, op: count, by: shop, window: 10 weeks}
  monthly: {source: orders, op: per_period, of: amount, window: 3 months}
  tenure: {source: visits, op: days_since_first}
  days: {source: visits, op: periods_active, window: 60 days}
  long_visits: {source: visits, op: count, where: seconds > 40, window: 8 weeks}
  attention: {source: visits, op: mean, of: seconds, half_life: 2 weeks}
  last_page: {source: visits, op: last, of: page}
  pages: {source: visits, op: sum, of: seconds, by: page}
  per_day: {expr: spend / days}
  label: {source: labels, op: last, of: label}
segmentations:
  value: {method: kmeans, features: [basket], k: 3, scale: none}
  taste: {method: spherical, features: [pages], k: 2}
  size: {method: bands, features: [basket], edges: [50, 150], names: [small, medium, large]}
  kind: {method: classifier, features: [basket], label: label, learner: tree}
`

// TestRecordRelease runs a released command, and records its state for the upgrade test.
func TestRecordRelease(t *testing.T) {
	if *release == "" || *releaseName == "" {
		t.Skip("-release PATH -release-name NAME runs this")
	}
	binary = *release
	r := newRig(t, recordedSpec)
	servers := r.connect()
	recorded := recording{Name: r.name, Spec: recordedSpec, Later: r.laterRecords()}
	topics := r.topicsToRecord()
	for _, source := range topics[:3] {
		servers.create(source)
	}

	servers.produce(r.history())
	process, api := r.runWithAPI()
	r.shoal("wait")
	r.shoal("forget", "u7")
	r.shoal("name", "value", r.lookUpAll(api)["u2"].Segments["value"], givenName)
	r.shoal("pin")
	r.write("recent.yaml", "extends: spec.yaml\nfeatures: {orders: {window: 6 weeks}}\n")
	r.shoal("replay", "--spec", "recent.yaml", "--generation", recordedCandidate)
	r.stop(process)
	recorded.Stored = servers.keys()
	published := servers.count(r.ownTopic("changes"))

	// The routers' later positions, with the workers' earlier state, leave records unread in the shard topics.
	servers.produce(r.unreadRecords())
	process, api = r.runWithAPI()
	r.shoal("wait")
	r.shoal("wait", "--generation", recordedCandidate)
	recorded.Resumed = r.lookUpAll(api)
	r.stop(process)
	if servers.count(r.ownTopic("changes")) != published {
		t.Fatal("the unread records must move nobody")
	}
	for key, fields := range servers.keys().Hashes {
		if strings.HasSuffix(key, ":positions") {
			recorded.Stored.Hashes[key] = fields
		}
	}
	for _, topic := range topics {
		recorded.Stored.Topics = append(recorded.Stored.Topics, servers.copyOf(topic))
	}

	servers.produce(recorded.Later)
	_, api = r.runWithAPI()
	r.shoal("wait")
	recorded.Continued = r.lookUpAll(api)
	r.shoal("promote", "--generation", recordedCandidate)
	r.waitUntilLive(api, recordedCandidate)
	recorded.Promoted = r.lookUpAll(api)

	var packed bytes.Buffer
	text := gzip.NewWriter(&packed)
	r.ok(json.NewEncoder(text).Encode(recorded))
	r.ok(text.Close())
	r.ok(os.WriteFile("testdata/releases/"+*releaseName+".json.gz", packed.Bytes(), 0o600))
}

func (r *rig) stop(process *exec.Cmd) {
	r.ok(process.Process.Signal(syscall.SIGTERM))
	r.ok(process.Wait())
}

// topicsToRecord lists the three source topics, and then the pipeline's own with the settings that the release gives.
func (r *rig) topicsToRecord() (topics []storedTopic) {
	for _, source := range []string{"orders", "visits", "labels"} {
		forEver := map[string]string{"retention.ms": "-1"}
		topics = append(topics, storedTopic{Name: r.name + "-" + source, Partitions: 2, Configs: forEver})
	}
	for _, generation := range []string{"g1", recordedCandidate} {
		var needs struct{ Topics []storedTopic }
		r.ok(json.Unmarshal([]byte(r.shoal("topics", "--json", "--generation", generation)), &needs))
		for _, topic := range needs.Topics {
			if !slices.ContainsFunc(topics, func(listed storedTopic) bool { return listed.Name == topic.Name }) {
				topics = append(topics, topic)
			}
		}
	}
	return topics
}

func (s *servers) copyOf(topic storedTopic) storedTopic {
	topic.ID = s.describe(topic.Name).TopicID
	topic.Records = s.read(topic.Name)
	if strings.HasPrefix(topic.Name, "shoal.") {
		for i := range topic.Records {
			topic.Records[i].Timestamp = time.Time{} // or retention would delete them as soon as they are restored
		}
	}
	return topic
}

// event makes a source record that is dated, and stamped, on a day of 2024. A user's records share a partition.
func (r *rig) event(source string, user, day int, format string, args ...any) storedRecord {
	at := time.Date(2024, 1, 1+day, user%24, user, 0, 0, time.UTC)
	value := fmt.Sprintf(`{"user":"u%d","at":%q,%s}`, user, at.Format(time.RFC3339), fmt.Sprintf(format, args...))
	return storedRecord{Topic: r.name + "-" + source, Partition: int32(user % 2), Timestamp: at, Value: []byte(value)}
}

func (r *rig) purchase(user, day, order int) storedRecord {
	amount := float64([]int{10, 100, 200}[user%3]) + float64((user+day)%37)/7
	id := fmt.Sprintf(`"o%d"`, order)
	if order%4 == 3 {
		id = "null"
	}
	return r.event("orders", user, day, `"order":%s,"amount":%v,"shop":"s%d"`, id, amount, (user+order)%5)
}

func (r *rig) cancellation(user, day, order int) storedRecord {
	return r.event("orders", user, day, `"order":"o%d","status":"cancelled"`, order)
}

func (r *rig) visit(user, day int) storedRecord {
	return r.event("visits", user, day, `"page":"p%d","seconds":%d`, user%2*3+day%3, 30+(user+day)%20)
}

func (r *rig) label(user, day int) storedRecord {
	return r.event("labels", user, day, `"label":%q`, []string{"casual", "regular", "loyal"}[user%3])
}

func (r *rig) history() (records []storedRecord) {
	for user := range recordedUsers {
		for order := range 8 {
			day := order*15 + user%11
			records = append(records, r.purchase(user, day, order), r.visit(user, day+order%3))
		}
		records = append(records, r.purchase(user, 20, 1), r.cancellation(user, 35, 2))
		if user%4 != 0 {
			records = append(records, r.label(user, 118))
		}
	}
	return append(records, r.event("orders", 1, 50, `"amount":"unreadable"`))
}

func (r *rig) unreadRecords() (records []storedRecord) {
	for user := 1; user < recordedUsers; user += 2 {
		records = append(records, r.purchase(user, 100, 8), r.purchase(user, 101, 5), r.cancellation(user, 102, 6))
		records = append(records, r.visit(user, 103))
	}
	return append(records, r.label(4, 118))
}

// laterRecords amend, cancel, revive and repeat what the release stored, and move every window on.
// Those of the forgotten user must still not count.
func (r *rig) laterRecords() (records []storedRecord) {
	for user := range recordedUsers {
		records = append(records, r.purchase(user, 125, 4), r.cancellation(user, 126, 0), r.purchase(user, 127, 2))
		records = append(records, r.purchase(user, 20, 1), r.purchase(user, 128+user%6, 9), r.visit(user, 129))
	}
	return records
}
