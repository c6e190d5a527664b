package classify

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
)

var littleEndian = binary.LittleEndian

// packed is a list of fixed-size values whose JSON is base64: exact, and a fraction of the size of digits.
type packed[T any] []T

func (p packed[T]) MarshalText() ([]byte, error) {
	raw, err := binary.Append(nil, littleEndian, []T(p))
	return base64.StdEncoding.AppendEncode(nil, raw), err
}

func (p *packed[T]) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if *p = nil; err != nil || len(raw) == 0 {
		return err
	}
	size := binary.Size(new(T))
	if len(raw)%size != 0 {
		return errors.New("a list of numbers is cut short")
	}
	*p = make([]T, len(raw)/size)
	_, err = binary.Decode(raw, littleEndian, []T(*p))
	return err
}
