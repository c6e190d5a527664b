package e2e_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const storeSpec = `
name: NAME
shards: 2
sources:
  orders:
    topic: NAME
    user: user
    time: at
    id: {from: id, optional: true}
    fields: {amount: number, note: {type: text, optional: true}, cancelled: {type: bool, default: false}}
    where: not cancelled
features:
  orders: {op: count}
  spend: {op: sum, of: amount}
  recent: {op: count, window: 7 days}
  note: {op: last, of: note}
segmentations:
  tier: {method: bands, features: [spend], edges: [100, 500], names: [low, mid, high]}
  pace: {method: bands, features: [recent], edges: [1], names: [lapsed, active]}
`

// opening is the first day of a store's history.
var opening = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)

// store is a pipeline on a topic of orders with three partitions. Its tests follow the steps of an operator.
type store struct {
	*rig
	servers *servers
	sent    int32
}

// newStore takes pairs of old and new text to replace in the spec.
func newStore(t *testing.T, edits ...string) *store {
	r := newRig(t, strings.NewReplacer(edits...).Replace(storeSpec))
	s := &store{rig: r, servers: r.connect()}
	s.servers.create(storedTopic{Name: r.name, Partitions: 3})
	return s
}

// variant writes an edited spec, and returns the flag that names it.
func (s *store) variant(file string, edits ...string) string {
	s.write(file, strings.ReplaceAll(strings.NewReplacer(edits...).Replace(storeSpec), "NAME", s.name))
	return "--spec=" + file
}

// raw makes a record for the next partition in turn.
func (s *store) raw(format string, args ...any) storedRecord {
	s.sent++
	return storedRecord{Topic: s.name, Partition: s.sent % 3, Value: fmt.Appendf(nil, format, args...)}
}

func (s *store) order(user string, at time.Time, amount float64) storedRecord {
	return s.raw(`{"user":%q,"at":%q,"amount":%v}`, user, at.Format(time.RFC3339Nano), amount)
}

// everyone makes an order on the given day for each of u1 to uN. User n spends n.
func (s *store) everyone(users, day int) (records []storedRecord) {
	for n := 1; n <= users; n++ {
		records = append(records, s.order(fmt.Sprint("u", n), opening.AddDate(0, 0, day), float64(n)))
	}
	return records
}

func (s *store) send(records ...storedRecord) { s.servers.produce(records) }

// refused runs a command that must fail, and returns what it printed.
func (s *store) refused(words string, args ...string) string {
	s.Helper()
	out, err := s.command(binary, args...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), words) {
		s.Fatalf("%v gave %v, want a failure with %q:\n%s", args, err, words, out)
	}
	return string(out)
}

// feature waits, and returns each user's value of a number feature.
func (s *store) feature(name string, flags ...string) map[string]float64 {
	s.Helper()
	s.shoal(append([]string{"wait"}, flags...)...)
	s.shoal(append([]string{"export", "--out", "out"}, flags...)...)
	return s.column("out", name)
}

func (s *store) column(dir, name string) map[string]float64 {
	s.Helper()
	rows, values := s.table(dir+"/features.csv"), map[string]float64{}
	for i, heading := range rows[0] {
		if heading != name {
			continue
		}
		for _, row := range rows[1:] {
			value, err := strconv.ParseFloat(row[i], 64)
			s.ok(err)
			values[row[0]] = value
		}
	}
	return values
}

func sum(values map[string]float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func (s *store) wantTotal(feature string, want float64, flags ...string) {
	s.Helper()
	if got := sum(s.feature(feature, flags...)); got != want {
		s.Fatalf("%s adds up to %v, want %v %v", feature, got, want, flags)
	}
}

// lookUp returns a user as `shoal user` prints them.
func (s *store) lookUp(user string, flags ...string) (found answer) {
	s.Helper()
	s.ok(json.Unmarshal([]byte(s.shoal(append([]string{"user", user, "--json"}, flags...)...)), &found))
	return found
}

// published is one record of the changes topic.
type published struct {
	User, Segmentation string
	From, To, Name     string
	Cause              string
	Tombstone          bool
}

// follow returns a function that gives the changes published since it was last called, or since now.
func (s *store) follow() func() []published {
	seen := map[int32]int{}
	news := func() (changes []published) {
		position := map[int32]int{}
		for _, record := range s.servers.read(s.ownTopic("changes")) {
			position[record.Partition]++
			if position[record.Partition] <= seen[record.Partition] {
				continue
			}
			change := published{User: string(record.Key), Tombstone: record.Value == nil}
			if !change.Tombstone {
				s.ok(json.Unmarshal(record.Value, &change))
			}
			changes = append(changes, change)
		}
		seen = position
		return changes
	}
	news()
	return news
}

// expire deletes all that a topic holds, as retention would.
func (s *servers) expire(topic string) {
	cut := kmsg.DeleteRecordsRequestTopic{Topic: topic}
	for _, partition := range s.describe(topic).Partitions {
		cut.Partitions = append(cut.Partitions, kmsg.DeleteRecordsRequestTopicPartition{
			Partition: partition.Partition,
			Offset:    -1, // the high watermark
		})
	}
	request := kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{cut}, TimeoutMillis: 30_000}
	response, err := request.RequestWith(s.rig.ctx, s.kafka)
	s.rig.ok(err)
	for _, partition := range response.Topics[0].Partitions {
		s.rig.ok(kerr.ErrorForCode(partition.ErrorCode))
	}
}

// forgetKeys deletes the pipeline's keys, as if Redis had been emptied.
func (s *servers) forgetKeys() {
	s.needSingleRedis()
	for _, key := range s.redis.Keys(s.rig.ctx, "shoal:*:{"+s.rig.name+":*").Val() {
		s.rig.ok(s.redis.Del(s.rig.ctx, key).Err())
	}
}

func (s *servers) needSingleRedis() {
	if s.rig.env.RedisCluster {
		s.rig.Skip("the test lists keys, which needs a single Redis primary")
	}
}
