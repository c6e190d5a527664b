package topology

import (
	"fmt"

	"shoal/pipeline/kafka"
	"shoal/state"
)

// SharedStream names a source partition in what generations share or inherit. They number a topic's incarnations
// differently, so it goes by the topic's id where the brokers have ids.
func SharedStream(g *state.Generation, p kafka.Partition) string {
	id := g.Topics[p.Topic].ID
	if id == [16]byte{} {
		return Stream(g, p)
	}
	return fmt.Sprintf("%x/%d", id, p.Index)
}
