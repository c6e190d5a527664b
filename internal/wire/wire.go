// Package wire holds the primitives of Shoal's binary formats: events, rows and shard records.
package wire

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"unsafe"
)

// ErrCorrupt says that bytes do not follow their format.
var ErrCorrupt = errors.New("corrupt data")

// Reader consumes a buffer. After a short read it gives zeros and Err reports the fault,
// so callers check once, at the end.
type Reader struct {
	data   []byte
	at     int
	failed bool
}

// NewReader reads data from its start.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Len is the number of unread bytes.
func (r *Reader) Len() int { return len(r.data) - r.at }

// Err returns ErrCorrupt after any failed read.
func (r *Reader) Err() error {
	if r.failed {
		return ErrCorrupt
	}
	return nil
}

// Fail marks the buffer as corrupt.
func (r *Reader) Fail() { r.failed, r.at = true, len(r.data) }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.at >= len(r.data) {
		r.failed = true
		return 0
	}
	r.at++
	return r.data[r.at-1]
}

// Take reads n bytes without copying them.
func (r *Reader) Take(n int) []byte {
	if uint(n) > uint(r.Len()) {
		r.Fail()
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.Take(r.Len()) }

// Fixed reads eight little-endian bytes.
func (r *Reader) Fixed() uint64 {
	if b := r.Take(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

const highBits = 0x8080808080808080

// WordAt returns the eight bytes from a place in data, which has at least eight, with zeros for those past its end.
func WordAt(data []byte, at int) uint64 {
	start := min(at, len(data)-8)
	return binary.LittleEndian.Uint64(data[start:]) >> (8 * uint(at-start))
}

// Leading decodes the varint that a word starts with. size is 9 if that does not end within the word.
// Lengths vary too much for the processor to predict, so it does not branch on them.
func Leading(word uint64) (value uint64, size int) {
	ends := ^word & highBits
	word &= (ends - 1) ^ ends
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return word&0x000000000fffffff | word&0x0fffffff00000000>>4, bits.TrailingZeros64(ends)>>3 + 1
}

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	if len(r.data) >= 8 {
		value, size := Leading(WordAt(r.data, r.at))
		if size <= min(8, r.Len()) {
			r.at += size
			return value
		}
	}
	var value uint64
	for i, shift := r.at, uint(0); i < len(r.data) && shift < 64; i, shift = i+1, shift+7 {
		b := r.data[i]
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			r.at = i + 1
			return value
		}
	}
	r.Fail()
	return 0
}

// AppendUint is binary.AppendUvarint, without a branch on the length. It may write to all of dst's spare capacity.
func AppendUint(dst []byte, n uint64) []byte {
	if n >= 1<<56 || cap(dst)-len(dst) < 8 {
		return binary.AppendUvarint(dst, n)
	}
	more := uint(bits.Len64(n|1)-1) / 7
	n = n&0x000000000fffffff | n<<4&0x0fffffff00000000
	n = n&0x00003fff00003fff | n<<2&0x3fff00003fff0000
	n = n&0x007f007f007f007f | n<<1&0x7f007f007f007f00
	return binary.LittleEndian.AppendUint64(dst, n|highBits&(1<<(8*more&63)-1))[:len(dst)+int(more)+1]
}

// Int reads a signed varint.
func (r *Reader) Int() int64 { return Unzigzag(r.Uint()) }

// Small is Uint for a number that is nearly always small.
func (r *Reader) Small() uint64 {
	if at := r.at; at < len(r.data) && r.data[at] < 0x80 {
		r.at++
		return uint64(r.data[at])
	}
	return r.Uint()
}

// Count reads the length of a list whose items take a byte or more each, so that a corrupt one cannot exhaust memory.
func (r *Reader) Count() int {
	n := r.Small()
	if n > uint64(r.Len()) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what AppendBytes wrote, without copying it.
func (r *Reader) Bytes() []byte { return r.Take(int(r.Small())) }

// AppendBytes appends b after its length.
func AppendBytes[T ~string | ~[]byte](dst []byte, b T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// Zigzag maps small numbers of either sign to small unsigned ones.
func Zigzag(n int64) uint64 { return uint64(n<<1) ^ uint64(n>>63) }

// Unzigzag undoes Zigzag.
func Unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// String views b as text. The result is valid only while b is unchanged.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// View views s as bytes, which must not be written to.
func View(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
