package wire_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"shoal/internal/wire"
)

func TestVarintsAreThoseOfTheStandardLibrary(t *testing.T) {
	for shift := range 64 {
		for _, n := range []uint64{1<<shift - 1, 1 << shift, 0xd5aa_c3f1_9e37_79b9 >> shift} {
			want := binary.AppendUvarint([]byte{7}, n)
			for spare := range 12 {
				if got := wire.AppendUint(append(make([]byte, 0, 1+spare), 7), n); !bytes.Equal(got, want) {
					t.Fatalf("%d is written as %x, not %x", n, got, want)
				}
				r := wire.NewReader(append(bytes.Clone(want[1:]), bytes.Repeat([]byte{0xff}, spare)...))
				if got := r.Uint(); got != n || r.Len() != spare || r.Err() != nil {
					t.Fatalf("%d before %d bytes is read as %d, leaving %d", n, spare, got, r.Len())
				}
			}
			cut := wire.NewReader(want[1 : len(want)-1])
			cut.Uint()
			if cut.Err() == nil {
				t.Fatalf("%d was read without its last byte", n)
			}
		}
	}
}
