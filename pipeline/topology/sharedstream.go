package topology

import (
	"fmt"

	"shoal/pipeline/kafka"
	"shoal/state"
)

// SharedStream names a source partition in what generations share or inherit. It goes by the topic's first id,
// where the brokers have ids, so that it outlasts a mirror and a cut in the log.
func SharedStream(g *state.Generation, p kafka.Partition) string {
	id := g.Topics[p.Topic].Origin()
	if id == [16]byte{} {
		return Stream(g, p)
	}
	return fmt.Sprintf("%x/%d", id, p.Index)
}
