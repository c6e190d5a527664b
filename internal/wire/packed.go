package wire

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
)

// Packed is a list of fixed-size values whose JSON is base64: exact, and a fraction of the size of digits.
type Packed[T any] []T

// MarshalText writes the values in little-endian order.
func (p Packed[T]) MarshalText() ([]byte, error) {
	raw, err := binary.Append(nil, binary.LittleEndian, []T(p))
	return base64.StdEncoding.AppendEncode(nil, raw), err
}

// UnmarshalText reads what MarshalText wrote.
func (p *Packed[T]) UnmarshalText(text []byte) error {
	*p = nil
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) == 0 {
		return err
	}
	size := binary.Size(new(T))
	if len(raw)%size != 0 {
		return errors.New("a list of numbers is cut short")
	}
	*p = make([]T, len(raw)/size)
	_, err = binary.Decode(raw, binary.LittleEndian, []T(*p))
	return err
}
