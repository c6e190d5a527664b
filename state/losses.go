package state

import (
	"fmt"
	"time"
)

// Loss is something that an operator has agreed to carry on without.
type Loss struct {
	Kind LossKind `json:"kind"`
	// Name is what the operator gave to accept it. No other loss has the same one.
	Name       string    `json:"name"`
	AcceptedAt time.Time `json:"accepted_at"`
	Generation string    `json:"generation"`
	// Only a recreation and a gap have a Topic, and only a gap has the rest: reading went on at To instead of From.
	Topic     string `json:"topic,omitempty"`
	Partition int    `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
}

// LossKind says what was lost.
type LossKind string

// The kinds of loss.
const (
	// Gap is records that left a partition before they were read, or a log that was cut after they were.
	Gap LossKind = "gap"
	// Recreation is a topic that was deleted and created again.
	Recreation LossKind = "recreation"
	// PartialRebuild is history that could not be read again, after Redis had lost the pipeline or by its successor.
	PartialRebuild LossKind = "partial_rebuild"
	// UndonePromotion is a promotion that came after the backup from which Redis was restored.
	UndonePromotion LossKind = "undone_promotion"
)

func (l Loss) String() string {
	partition := fmt.Sprintf("%s[%d]", l.Topic, l.Partition)
	switch {
	case l.Kind == Recreation:
		return "topic " + l.Topic + " was created again"
	case l.Kind == PartialRebuild:
		return "generation " + l.Generation + " was rebuilt from part of the history"
	case l.Kind == UndonePromotion:
		return "a restore undid a promotion, and generation " + l.Generation + " became live again"
	case l.To < l.From:
		return fmt.Sprintf("%s was cut back from offset %d to %d", partition, l.From, l.To)
	}
	return fmt.Sprintf("%d records of %s, from offset %d, were deleted before they were read",
		l.To-l.From, partition, l.From)
}
