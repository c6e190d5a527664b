package fold_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/stages/fold"
)

// profileRecord is a status that is written on a day, or in a file that gives none. With no status it is a tombstone.
type profileRecord struct {
	day    int
	status string
}

const undatedRecord = -1

func TestAProfileCountsAtACutoffOnlyIfItHeldThen(t *testing.T) {
	for name, c := range map[string]struct {
		records              []profileRecord
		time, features, want string
	}{
		"edited later":       {records: []profileRecord{{1, "open"}, {79, "closed"}}, want: "open"},
		"deleted later":      {records: []profileRecord{{1, "open"}, {79, ""}}, time: "time: at,", want: "open"},
		"deleted before":     {records: []profileRecord{{1, "open"}, {2, ""}}, time: "time: at,", want: ""},
		"undated":            {records: []profileRecord{{undatedRecord, "closed"}}, want: ""},
		"undated and listed": {records: []profileRecord{{undatedRecord, "gold"}}, features: "status", want: "gold"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShard(t,
				"features:\n", "  crm: {kind: profile, user: $key, "+c.time+" fields: {status: text}}\n"+
					"features:\n  status: {source: crm, op: last, of: status}\n",
				"within: 7d", "within: 7d, features: ["+c.features+"]")
			s.commit(orders(1, 80), s.pack)
			for _, r := range c.records {
				s.commit([]record{{}}, func(record) aggregate.Event { return s.packProfile(r) })
			}
			s.sweep(80)
			status, _ := s.plan.Schema().Find("status")
			visits := 0
			s.ok(s.folder.EachPastExample(t.Context(), 0, []fold.Member{s.member("0")}, func(e *fold.PastExample) error {
				visits++
				if got := e.Values.Texts[status.Index]; got != c.want {
					return fmt.Errorf("the status at a cut-off is %q, and should be %q", got, c.want)
				}
				return nil
			}))
			if visits == 0 {
				t.Error("there are no examples")
			}
		})
	}
}

func (s *shard) packProfile(r profileRecord) aggregate.Event {
	const crm = 2
	message := decode.Message{Key: []byte("0")}
	if r.day != undatedRecord {
		message.Timestamp = day0 + int64(r.day)*aggregate.Day
	}
	if r.status != "" {
		message.Value = fmt.Appendf(nil, `{"status":%q,"at":%d}`, r.status, message.Timestamp)
	}
	records, err := s.plan.Source(crm).NewDecoder().Decode(&message, math.MaxInt64)
	s.ok(err)
	event, err := s.plan.Pack(nil, crm, &records[0], aggregate.Position{Timestamp: message.Timestamp})
	s.ok(err)
	return event
}

func TestARepeatThatHasLeftEveryWindowCountsOnceInAnOutcome(t *testing.T) {
	var models []string
	for _, repeated := range []bool{false, true} {
		s := newShard(t, "topic: orders, user: user,", "topic: orders, user: user, id: id,")
		s.commit(orders(100, 80), s.pack)
		s.sweep(80)
		if repeated {
			s.commit(orders(100, 30), s.pack)
		}
		models = append(models, s.model())
	}
	if models[0] != models[1] || !strings.Contains(models[0], "boosted trees") {
		t.Errorf("the models differ, or lack trees: %.200s", models[0])
	}
}
