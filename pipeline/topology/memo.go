package topology

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"shoal/state"
)

// Memo is what must be known of a catalog that Redis has lost, or that a restore has taken back in time.
type Memo struct {
	// Generation and Created identify the live generation, and Spec is the digest of its spec.
	Generation string    `json:"generation"`
	Created    time.Time `json:"created"`
	Spec       string    `json:"spec"`
	// These are the catalog's own.
	Edited     time.Time    `json:"edited,omitzero"`
	Promoted   time.Time    `json:"promoted,omitzero"`
	Superseded []string     `json:"superseded,omitempty"`
	Losses     []state.Loss `json:"losses,omitempty"`
	// These say which history the live generation was built from.
	Topics   map[string]*state.Topic `json:"topics"`
	Since    time.Time               `json:"since,omitzero"`
	Archives []string                `json:"archives,omitempty"`
	// Began is when that history was first read, which is before Created if the rows were carried over.
	Began time.Time `json:"began"`
}

// MemoOf summarises a catalog.
func MemoOf(c *state.Catalog) *Memo {
	live := c.Generations[c.Live]
	memo := &Memo{
		Generation: live.Name,
		Created:    live.Created,
		Spec:       state.SpecDigest(live.Spec),
		Edited:     c.Edited,
		Promoted:   c.Promoted,
		Superseded: c.Superseded,
		Losses:     c.Losses,
		Topics:     map[string]*state.Topic{},
		Since:      live.Since,
		Archives:   live.Archives,
		Began:      live.Created,
	}
	for _, name := range SourceTopics(live.Spec) {
		if topic := live.Topics[name]; topic != nil {
			memo.Topics[name] = topic
		}
	}
	if carried := live.Carry; carried != nil {
		// Its rows hold what came before its own first offsets, so a rebuild needs the topics whole.
		for name, topic := range memo.Topics {
			whole := *topic
			whole.Floor = nil
			memo.Topics[name] = &whole
		}
		memo.Since = carried.Since
		memo.Archives = carried.Archives
		memo.Began = carried.Began
	}
	return memo
}

// IsPlain reports that the pipeline is still as it began, on whole topics, so that a rebuild needs only its spec.
func (m *Memo) IsPlain() bool {
	for _, topic := range m.Topics {
		if len(topic.Floor) > 0 {
			return false
		}
	}
	return len(m.Superseded) == 0 && m.Since.IsZero() && len(m.Losses) == 0
}

// IsAheadOf reports whether a catalog that was read after the memo lacks a promotion, an edit or a loss that the memo
// has. A nil Memo is ahead of none.
func (m *Memo) IsAheadOf(c *state.Catalog) bool {
	return m != nil && (m.Edited.After(c.Edited) || len(m.Losses) > len(c.Losses) || m.HasPromotionLostBy(c))
}

// NeedsMergeInto is IsAheadOf, unless the catalog is about to repeat the memo's promotion.
func (m *Memo) NeedsMergeInto(c *state.Catalog) bool {
	return m.IsAheadOf(c) && m.Generation != c.Promoting
}

// HasPromotionLostBy reports whether the catalog is from before the memo's generation became live.
func (m *Memo) HasPromotionLostBy(c *state.Catalog) bool {
	return m.Promoted.After(c.Promoted) && !m.Created.Equal(c.Generations[c.Live].Created)
}

// HasSpecLostBy reports whether the catalog is from before the memo's spec became the current one.
func (m *Memo) HasSpecLostBy(c *state.Catalog) bool {
	return m.Edited.After(c.Edited) && m.Spec != state.SpecDigest(c.Generations[c.Live].Spec)
}

// MergeInto brings an earlier catalog level with the memo, and makes its live spec supersede all that the memo knows.
func (m *Memo) MergeInto(c *state.Catalog) {
	c.Promoted = m.Promoted
	c.Losses = slices.Clone(m.Losses)
	c.Superseded = slices.Clone(m.Superseded)
	c.Edited = m.Edited
	c.Supersede(m.Spec, c.Generations[c.Live].Spec)
}

// HistoryBeyond describes the history that the memo's generation has, and that the source topics of another cannot
// give whatever their retention. It ends at until, and is "" if there is none.
func (m *Memo) HistoryBeyond(other *state.Generation) (history string, until time.Time) {
	if len(m.Archives) > 0 {
		until = m.Since
		history = fmt.Sprintf("its history before %s came from archive files (%s)",
			until.Format(time.RFC3339), strings.Join(m.Archives, "; "))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Topics)) {
		startedOver := m.Topics[name].StartedOver
		if other.Topics[name] != nil && m.Began.Before(startedOver) && startedOver.After(until) {
			until = startedOver
			history = fmt.Sprintf("it has events that topic %s lost when it started over at %s",
				name, until.Format(time.RFC3339))
		}
	}
	return history, until
}

// Floor gives the offsets from which the memo's generation read a topic. Those that it lacks are 0.
func (m *Memo) Floor(name string, topic *state.Topic) map[int]int64 {
	// After a loss the floor is where reading went on, not where it began.
	hadLoss := slices.ContainsFunc(m.Losses, func(loss state.Loss) bool { return loss.Topic == name })
	if before := m.Topics[name]; before != nil && before.ID == topic.ID && !hadLoss {
		return before.Floor
	}
	return nil
}

// CutShort names a topic of a new generation that no longer reaches back as far as the memo's generation read it,
// or is "". An empty memo stands for one that read every topic from offset 0.
func (m *Memo) CutShort(g *state.Generation) string {
	for _, name := range slices.Sorted(maps.Keys(g.Topics)) {
		if len(m.Topics) > 0 && m.Topics[name] == nil {
			continue
		}
		floor := m.Floor(name, g.Topics[name])
		for index, start := range g.Topics[name].Floor {
			if start > floor[index] {
				return name
			}
		}
	}
	return ""
}
