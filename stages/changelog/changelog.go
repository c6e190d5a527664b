// Package changelog owns the records of the changes topic: what a change is, and its public JSON.
package changelog

import (
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"shoal/stages/assign"
)

// Cause says why a user changed segment.
type Cause string

// The causes. Only Activity and Time say that the user's behaviour changed.
const (
	First     Cause = "first"
	Activity  Cause = "activity"
	Time      Cause = "time"
	Model     Cause = "model"
	Promotion Cause = "promotion"
	Resync    Cause = "resync"
	Erased    Cause = "erased"
)

// Change is one user's move in one segmentation.
type Change struct {
	Segmentation string
	// Slot is -1 for a segmentation that this generation does not have.
	Slot     int
	From, To assign.ID
	Version  int64
	Cause    Cause
}

// Message is the JSON value of a record, for reading. A Writer writes it.
type Message struct {
	ID           string            `json:"id"`
	User         string            `json:"user"`
	Version      int64             `json:"version"`
	At           time.Time         `json:"at"`
	Segmentation string            `json:"segmentation"`
	From         *string           `json:"from"`
	To           *string           `json:"to"`
	Name         *string           `json:"name"`
	Model        int               `json:"model"`
	Cause        Cause             `json:"cause"`
	Why          []Why             `json:"why"`
	Segments     map[string]string `json:"segments"`
}

// Why is a feature that decided a move: the user's value and both segments' typical values.
type Why struct {
	Feature string   `json:"feature"`
	Value   *float64 `json:"value"`
	From    *float64 `json:"from"`
	To      *float64 `json:"to"`
}

// AppendID appends the id that identifies a repeat of a user's record.
func AppendID(dst, user []byte, version int64) []byte {
	return appendIDEnding(strconv.AppendInt(dst, version, 10), user)
}

func appendIDEnding(dst, user []byte) []byte {
	return strconv.AppendUint(append(dst, '-'), xxhash.Sum64(user), 16)
}
