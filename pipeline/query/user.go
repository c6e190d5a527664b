package query

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/stages/fold"
)

// ErrNoUser says that a user has no row.
var ErrNoUser = errors.New("no such user")

// User is what Shoal holds on one user.
type User struct {
	User    string `json:"user"`
	Version int64  `json:"version"`
	// At is the time at which the features are evaluated.
	At       time.Time            `json:"at,omitzero"`
	Segments map[string]assign.ID `json:"segments"`
	Names    map[string]string    `json:"names"`
	// Pending holds the moves that wait to settle, by segmentation.
	Pending map[string]PendingMove `json:"pending,omitempty"`
	Entered map[string]Entered     `json:"entered"`
	// Features holds numbers, texts and maps of numbers; nil where missing.
	Features map[string]any `json:"features"`
	// Why holds, for each segmentation, the features that put the user in their segment.
	Why map[string][]Reason `json:"why"`
	// Probabilities holds, for each classifier, that of each class.
	Probabilities map[string]map[string]float64 `json:"probabilities,omitempty"`
	Offers        []describe.Offer              `json:"offers,omitempty"`
	Values        feature.Values                `json:"-"`
}

// Reason sets a user's value of a feature beside their segment's typical one. Either is nil where there is none.
type Reason struct {
	Feature string `json:"feature"`
	Value   any    `json:"value"`
	Typical any    `json:"typical"`
}

// User looks a user up.
func (v *View) User(ctx context.Context, id string) (*User, error) {
	found, err := v.Users(ctx, []string{id})
	if err != nil {
		return nil, err
	}
	if len(found.Users) == 0 {
		return nil, fmt.Errorf("%w in pipeline %s: %q", ErrNoUser, v.generation.Pipeline, id)
	}
	return found.Users[0], nil
}

// Users is the answer to a lookup of several ids. Both lists are in the order asked.
type Users struct {
	Users   []*User  `json:"users"`
	Unknown []string `json:"unknown"`
}

// Users looks several users up at once.
func (v *View) Users(ctx context.Context, ids []string) (*Users, error) {
	rows, err := v.generation.Rows(ctx, ids)
	if err != nil {
		return nil, err
	}
	report, err := v.Report(ctx)
	if err != nil {
		return nil, err
	}
	f := v.folder()
	defer v.generation.ReturnFolder(f)
	if err := f.Use(v.Set()); err != nil {
		return nil, err
	}
	found := &Users{Users: []*User{}, Unknown: []string{}}
	for i, id := range ids {
		if len(rows[i].Row) == 0 {
			found.Unknown = append(found.Unknown, id)
			continue
		}
		user, err := v.readUser(f, id, rows[i])
		if err != nil {
			return nil, err
		}
		if f.OnlyInPanel() {
			found.Unknown = append(found.Unknown, id)
			continue
		}
		user.Offers = report.BestOffers(user.Segments, &user.Values)
		found.Users = append(found.Users, user)
	}
	return found, nil
}

func (v *View) readUser(f *fold.Folder, id string, row fold.Member) (*User, error) {
	stored, values, err := f.ReadMember(row)
	if err != nil {
		return nil, err
	}
	u := &User{
		User:     id,
		Version:  stored.Version,
		At:       timeOf(f.ReadAt()),
		Values:   values.Clone(),
		Segments: map[string]assign.ID{},
		Names:    map[string]string{},
		Entered:  v.entered(stored),
		Why:      map[string][]Reason{},
	}
	u.Features = featureMap(v.Plan.Schema(), &u.Values)
	u.Pending = v.pendingMoves(stored)
	for slot, segment := range stored.Segments {
		if segment == 0 {
			continue
		}
		name := v.Generation.Slots[slot]
		u.Segments[name] = segment
		u.Names[name] = v.Set().Name(name, segment)
		u.addProbabilities(name, f, slot)
		for _, reason := range f.Why(slot) {
			u.Why[name] = append(u.Why[name], Reason{reason.Feature, orNil(reason.Value), orNil(reason.To)})
		}
	}
	return u, nil
}

func (u *User) addProbabilities(segmentation string, f *fold.Folder, slot int) {
	classes, probabilities := f.Probabilities(slot)
	if classes == nil {
		return
	}
	if u.Probabilities == nil {
		u.Probabilities = map[string]map[string]float64{}
	}
	u.Probabilities[segmentation] = map[string]float64{}
	for i, class := range classes {
		u.Probabilities[segmentation][class] = probabilities[i]
	}
}

func featureMap(schema feature.Schema, values *feature.Values) map[string]any {
	features := make(map[string]any, len(schema))
	for _, column := range schema {
		features[column.Name] = featureValue(column, values)
	}
	return features
}

func featureValue(column feature.Column, values *feature.Values) any {
	switch column.Kind {
	case feature.Number:
		return orNil(values.Numbers[column.Index])
	case feature.Text:
		if text := values.Texts[column.Index]; text != "" {
			return text
		}
		return nil
	default:
		entries := make(map[string]float64, len(values.Vectors[column.Index]))
		for _, entry := range values.Vectors[column.Index] {
			entries[entry.Key] = entry.Value
		}
		return entries
	}
}

func orNil(number float64) any {
	if math.IsNaN(number) {
		return nil
	}
	return number
}
