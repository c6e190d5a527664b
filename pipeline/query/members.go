package query

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"

	"shoal/stages/assign"
	"shoal/stages/fold"
)

const (
	// A page reads batches of rows until it is full or has read rowsForPage, so a rare segment's pages may be short.
	memberBatch = 500
	rowsForPage = 20_000
)

// ErrBadCursor says that a cursor is not from a page of this list.
var ErrBadCursor = errors.New("the cursor is not from this list, or another generation has gone live since; start again without it")

// MemberPage is some of a segment's members, in no particular order.
type MemberPage struct {
	Members []string `json:"members"`
	// Next is the cursor of the next page, and absent from the last.
	Next string `json:"next,omitempty"`
}

// memberCursor is a place in a scan of every shard.
type memberCursor struct {
	List  string `json:"l"`
	Shard int    `json:"s"`
	Scan  uint64 `json:"c"`
	// Within a batch, After is the last member given and End is where the batch ended then.
	After []byte `json:"a,omitempty"`
	End   uint64 `json:"e,omitempty"`
}

// Members returns up to limit members of a segment, from a cursor that is empty at first. The pages
// give everyone who is a member throughout; while users are being added, they may give some twice.
func (v *View) Members(ctx context.Context, segmentation string, segment assign.ID, cursor string, limit int) (*MemberPage, error) {
	shards, slot := v.Generation.Spec.Shards, slices.Index(v.Generation.Slots, segmentation)
	list := v.Generation.Name + "/" + segmentation + "/" + segment.String()
	at := memberCursor{List: list}
	if cursor != "" {
		packed, err := base64.RawURLEncoding.DecodeString(cursor)
		if at.List = ""; err != nil || json.Unmarshal(packed, &at) != nil || at.List != list || at.Shard < 0 || at.Shard >= shards {
			return nil, ErrBadCursor
		}
	}
	page := &MemberPage{Members: []string{}}
	for read := 0; slot >= 0 && at.Shard < shards; {
		room := limit - len(page.Members)
		if room == 0 || read >= rowsForPage {
			packed, err := json.Marshal(at)
			page.Next = base64.RawURLEncoding.EncodeToString(packed)
			return page, err
		}
		rows, end, err := v.generation.Keys.Shard(at.Shard).Rows.Scan(ctx, at.Scan, memberBatch)
		if err != nil {
			return nil, err
		}
		read += rows.Len()
		var found []string
		var stored fold.Stored
		for user, row := range rows.All() {
			if err := stored.Read(row, len(v.Generation.Slots)); err != nil {
				return nil, err
			}
			// A batch that now ends elsewhere holds other users, so it is given again in full.
			if stored.Segments[slot] == segment && (end != at.End || string(user) > string(at.After)) {
				found = append(found, string(user))
			}
		}
		slices.Sort(found)
		if len(found) > room {
			found, at.After, at.End = found[:room], []byte(found[room-1]), end
		} else if at.Scan, at.After, at.End = end, nil, 0; end == 0 {
			at.Shard++
		}
		page.Members = append(page.Members, found...)
	}
	return page, nil
}
