package scalar

import (
	"encoding/hex"
	"math/big"
	"slices"
	"strconv"
)

// AppendDecimal writes a big-endian two's complement integer divided by 10^scale, as Avro, Parquet and Kafka Connect
// store a decimal. It writes "invalid" for what cannot be one.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	const maxBytes, maxScale = 64, 200
	if len(unscaled) == 0 || len(unscaled) > maxBytes || max(scale, -scale) > maxScale {
		return append(dst, "invalid"...)
	}
	start := len(dst)
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		dst = strconv.AppendInt(dst, n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		dst = n.Append(dst, 10)
	}
	if dst[start] == '-' {
		start++
	}
	for ; scale < 0; scale++ {
		dst = append(dst, '0')
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	if scale > 0 {
		dst = slices.Insert(dst, len(dst)-scale, '.')
	}
	return dst
}

// AppendUUID writes 16 bytes in the usual five groups.
func AppendUUID(dst []byte, id [16]byte) []byte {
	start := 0
	for _, end := range [...]int{4, 6, 8, 10} {
		dst = append(hex.AppendEncode(dst, id[start:end]), '-')
		start = end
	}
	return hex.AppendEncode(dst, id[start:])
}
