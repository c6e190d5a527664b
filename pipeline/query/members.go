package query

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"

	"shoal/stages/assign"
	"shoal/stages/fold"
	"shoal/state"
)

const (
	// A page reads batches of rows until it is full or has read rowsForPage, so a rare segment's pages may be short.
	memberBatch = 500
	rowsForPage = 20_000
)

// ErrBadCursor says that a cursor is not from a page of this list.
var ErrBadCursor = errors.New(
	"the cursor is not from this list, or another generation has gone live since; start again without it")

// MemberPage is some of a segment's members, in no particular order.
type MemberPage struct {
	Members []string `json:"members"`
	// Next is the cursor of the next page, and absent from the last.
	Next string `json:"next,omitempty"`
}

// memberCursor is a place in a list ordered by shard, stripe and id.
type memberCursor struct {
	List   string `json:"l"`
	Shard  int    `json:"s"`
	Stripe int    `json:"t"`
	// After is the last member given from the stripe.
	After []byte `json:"a,omitempty"`
}

func parseCursor(text, list string, shards int) (memberCursor, error) {
	if text == "" {
		return memberCursor{List: list}, nil
	}
	var at memberCursor
	packed, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		err = json.Unmarshal(packed, &at)
	}
	inRange := at.Shard >= 0 && at.Shard < shards && at.Stripe >= 0 && at.Stripe < state.Stripes
	if err != nil || at.List != list || !inRange {
		return at, ErrBadCursor
	}
	return at, nil
}

// compareMembers orders the users of a shard.
func compareMembers(a, b []byte) int {
	return cmp.Or(cmp.Compare(state.StripeOf(a), state.StripeOf(b)), bytes.Compare(a, b))
}

// Members returns up to limit members of a segment, from a cursor that is empty at first.
// The pages give once each user who is a member throughout.
func (v *View) Members(
	ctx context.Context, segmentation string, segment assign.ID, cursor string, limit int,
) (*MemberPage, error) {
	shards, slot := v.Generation.Spec.Shards, slices.Index(v.Generation.Slots, segmentation)
	at, err := parseCursor(cursor, v.Generation.Name+"/"+segmentation+"/"+segment.String(), shards)
	if err != nil {
		return nil, err
	}
	page := &MemberPage{Members: []string{}}
	for read := 0; slot >= 0 && at.Shard < shards; {
		room := limit - len(page.Members)
		if room == 0 || read >= rowsForPage {
			packed, err := json.Marshal(at)
			page.Next = base64.RawURLEncoding.EncodeToString(packed)
			return page, err
		}
		rows, next, err := v.generation.Keys.Shard(at.Shard).Scan(ctx, state.Rows, at.Stripe, memberBatch)
		if err != nil {
			return nil, err
		}
		read += len(rows)
		found, err := membersAfter(at.After, rows, slot, segment)
		if err != nil {
			return nil, err
		}
		switch {
		case len(found) > room:
			found = found[:room]
			at.After = found[room-1]
			at.Stripe = state.StripeOf(at.After)
		case next < state.Stripes:
			at = memberCursor{List: at.List, Shard: at.Shard, Stripe: next}
		default:
			at = memberCursor{List: at.List, Shard: at.Shard + 1}
		}
		for _, user := range found {
			page.Members = append(page.Members, string(user))
		}
	}
	return page, nil
}

// membersAfter lists in order the rows' users who are in a segment and follow a user, if one is given.
func membersAfter(after []byte, rows []state.Entry, slot int, segment assign.ID) ([][]byte, error) {
	var found [][]byte
	var stored fold.Stored
	for _, row := range rows {
		if err := stored.Read(row.Value, slot+1); err != nil {
			return nil, err
		}
		if stored.Segments[slot] == segment && (len(after) == 0 || compareMembers(row.Key, after) > 0) {
			found = append(found, row.Key)
		}
	}
	slices.SortFunc(found, compareMembers)
	return found, nil
}
