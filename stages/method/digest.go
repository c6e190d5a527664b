package method

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"shoal/stages/feature"
)

// Digest identifies what the segmentation sees of a sample. Numbers count to a float32's precision,
// so that the order in which a sum was taken hardly matters.
type Digest struct {
	hash    *xxhash.Digest
	pending []byte
}

// NewDigest returns an empty Digest.
func NewDigest() *Digest { return &Digest{hash: xxhash.New()} }

func (d *Digest) number(x float64) {
	if math.IsNaN(x) {
		x = math.Inf(1)
	}
	d.pending = binary.LittleEndian.AppendUint32(d.pending, math.Float32bits(float32(x)))
}

// Text adds a string.
func (d *Digest) Text(s string) { d.pending = append(append(d.pending, s...), 0) }

// Values adds some of a user's features.
func (d *Digest) Values(v *feature.Values, columns feature.Schema) {
	for _, c := range columns {
		switch c.Kind {
		case feature.Number:
			d.number(v.Numbers[c.Index])
		case feature.Text:
			d.Text(v.Texts[c.Index])
		case feature.Vector:
			for _, entry := range v.Vectors[c.Index] {
				d.Text(entry.Key)
				d.number(entry.Value)
			}
			d.Text("")
		}
	}
	if len(d.pending) >= 4096 {
		d.flush()
	}
}

func (d *Digest) flush() {
	_, _ = d.hash.Write(d.pending) // A hash never fails to write.
	d.pending = d.pending[:0]
}

func (d *Digest) String() string {
	d.flush()
	return strconv.FormatUint(d.hash.Sum64(), 16)
}
