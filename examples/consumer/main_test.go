package main

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTheHighestVersionWins(t *testing.T) {
	all := users{}
	for _, step := range []struct {
		version       int
		segment, want string // no segment makes a tombstone
	}{
		{2, "s2", "true map[value:s2]"}, {2, "s2", "false map[value:s2]"}, {1, "s1", "false map[value:s2]"},
		{4, "", "true map[]"}, {3, "s3", "false map[]"}, {5, "s1", "true map[value:s1]"}, {4, "", "false map[value:s1]"},
	} {
		record := &kgo.Record{
			Key:     []byte("ana"),
			Headers: []kgo.RecordHeader{{Key: "version", Value: fmt.Append(nil, step.version)}},
		}
		if step.segment != "" {
			record.Value = fmt.Appendf(nil, `{"version": %d, "segments": {"value": %q}}`, step.version, step.segment)
		}
		news, err := all.apply(record)
		if got := fmt.Sprint(news, " ", all["ana"].Segments); err != nil || got != step.want {
			t.Errorf("%+v: got %s, %v", step, got, err)
		}
	}
}
