package describe

import (
	"cmp"
	"slices"
	"strings"
)

// Item is one key of a vector, such as a video, or one value of a text, such as a country, within a segment.
type Item struct {
	Key string `json:"key"`
	// Users counts the segment's sampled users who have it, and Share is their share of the segment.
	Users int    `json:"users"`
	Share Number `json:"share"`
	// GroupShare is the same share among all of the group's users.
	GroupShare Number `json:"group_share"`
	// Lift is Share divided by GroupShare: the importance score.
	Lift Number `json:"lift"`
}

// Items ranks one vector or text feature within a segment.
type Items struct {
	Feature string `json:"feature"`
	// Profile is true if the feature describes the segments without shaping them.
	Profile bool `json:"profile,omitempty"`
	// Expanded is true if the segment's Traits also describe the common keys, as numbers.
	Expanded bool `json:"expanded,omitempty"`
	// Top has the highest lifts above 1, among items with the minimum support.
	Top []Item `json:"top"`
	// Common has the highest shares, whatever their lift.
	Common []Item `json:"common"`
}

// catalogue is one vector or text feature of a cohort, with its keys numbered. It holds no zeros.
type catalogue struct {
	name     string
	profile  bool
	expanded bool
	keys     []string
	numbers  map[string]int32
	// holders counts the users who have each key.
	holders []int32
	// User i has items[starts[i]:starts[i+1]].
	starts []int
	items  []int32
}

func newCatalogue(name string, profile bool, users int) *catalogue {
	return &catalogue{name: name, profile: profile, numbers: map[string]int32{}, starts: make([]int, 1, users+1)}
}

func (c *catalogue) add(key string) {
	item, known := c.numbers[key]
	if !known {
		item = int32(len(c.keys))
		c.numbers[key] = item
		c.keys = append(c.keys, key)
		c.holders = append(c.holders, 0)
	}
	c.holders[item]++
	c.items = append(c.items, item)
}

func (c *catalogue) endUser() { c.starts = append(c.starts, len(c.items)) }

func (c *catalogue) users() int { return len(c.starts) - 1 }

func (c *catalogue) of(user int32) []int32 { return c.items[c.starts[user]:c.starts[user+1]] }

// tally counts how many of some users have each item, in time that follows their entries and not the catalogue.
type tally struct {
	counts []int32
	seen   []int32
}

func (t *tally) count(c *catalogue, users []int32) {
	for _, item := range t.seen {
		t.counts[item] = 0
	}
	t.seen = t.seen[:0]
	if len(t.counts) < len(c.keys) {
		t.counts = make([]int32, len(c.keys))
	}
	for _, user := range users {
		for _, item := range c.of(user) {
			t.counts[item]++
			if t.counts[item] == 1 {
				t.seen = append(t.seen, item)
			}
		}
	}
}

// support is what an item needs within a segment before it is ranked.
type support struct {
	share float64
	users int
}

// supported returns the items that enough of the members have.
func (c *catalogue) supported(t *tally, members []int32, least support) []Item {
	t.count(c, members)
	items := []Item{}
	for _, item := range t.seen {
		users := int(t.counts[item])
		if share := ratio(users, len(members)); users >= least.users && float64(share) >= least.share {
			// One division, so that equal lifts compare equal.
			lift := ratio(int64(users)*int64(c.users()), int64(len(members))*int64(c.holders[item]))
			items = append(items, Item{c.keys[item], users, share, ratio(int(c.holders[item]), c.users()), lift})
		}
	}
	return items
}

func (c *catalogue) rank(supported []Item) Items {
	byShare := func(a, b Item) int { return cmp.Or(cmp.Compare(b.Users, a.Users), strings.Compare(a.Key, b.Key)) }
	slices.SortFunc(supported, byShare)
	common := slices.Clone(first(supported, maxCommon))
	top := slices.DeleteFunc(slices.Clone(supported), func(item Item) bool { return item.Lift <= 1 })
	slices.SortStableFunc(top, func(a, b Item) int { return cmp.Compare(b.Lift, a.Lift) })
	return Items{
		Feature:  c.name,
		Profile:  c.profile,
		Expanded: c.expanded,
		Top:      slices.Clone(first(top, maxItems)),
		Common:   common,
	}
}

// overlap is the Jaccard index of two segments' top items, over the features that shape the segments.
func overlap(a, b []Items) Number {
	shared, total := 0, 0
	for i := range a {
		if a[i].Profile {
			continue
		}
		total += len(a[i].Top) + len(b[i].Top)
		for _, item := range a[i].Top {
			if slices.ContainsFunc(b[i].Top, func(other Item) bool { return other.Key == item.Key }) {
				shared++
			}
		}
	}
	return ratio(shared, total-shared)
}
