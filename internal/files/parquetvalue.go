package files

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"shoal/internal/scalar"
)

// parquetWriter spells a column's values as a CSV file would.
type parquetWriter func(dst []byte, v parquet.Value) []byte

func writerFor(t parquet.Type) parquetWriter {
	logical := t.LogicalType()
	if logical == nil {
		return appendPhysical
	}
	switch meaning := logical.Value.(type) {
	case *format.DateType:
		return func(dst []byte, v parquet.Value) []byte { return scalar.AppendWall(dst, int64(v.Int32())*scalar.Day) }
	case *format.TimestampType:
		return func(dst []byte, v parquet.Value) []byte {
			if meaning.IsAdjustedToUTC {
				return appendInstant(dst, inMicros(v, meaning.Unit.Value.Duration()))
			}
			return scalar.AppendWall(dst, inMicros(v, meaning.Unit.Value.Duration()))
		}
	case *format.TimeType:
		return func(dst []byte, v parquet.Value) []byte {
			return scalar.AppendClock(dst, inMicros(v, meaning.Unit.Value.Duration()))
		}
	case *format.DecimalType:
		return func(dst []byte, v parquet.Value) []byte { return appendDecimal(dst, v, int(meaning.Scale)) }
	case *format.UUIDType:
		return func(dst []byte, v parquet.Value) []byte { return scalar.AppendUUID(dst, [16]byte(v.ByteArray())) }
	case *format.IntType:
		if !meaning.IsSigned {
			return func(dst []byte, v parquet.Value) []byte {
				return strconv.AppendUint(dst, v.Uint64()&(1<<uint(meaning.BitWidth)-1), 10)
			}
		}
	}
	return appendPhysical
}

func inMicros(v parquet.Value, unit time.Duration) int64 {
	if unit == time.Nanosecond {
		return v.Int64() / 1000
	}
	return v.Int64() * unit.Microseconds()
}

func appendDecimal(dst []byte, v parquet.Value, scale int) []byte {
	var whole [8]byte
	switch v.Kind() {
	case parquet.Int32:
		return scalar.AppendDecimal(dst, binary.BigEndian.AppendUint32(whole[:0], v.Uint32()), scale)
	case parquet.Int64:
		return scalar.AppendDecimal(dst, binary.BigEndian.AppendUint64(whole[:0], v.Uint64()), scale)
	default:
		return scalar.AppendDecimal(dst, v.ByteArray(), scale)
	}
}

// float16Columns finds the leaves of a type that the library reports as plain bytes.
func float16Columns(metadata *format.FileMetaData) map[int]bool {
	found, leaf := map[int]bool{}, 0
	for _, element := range metadata.Schema {
		if element.Type.Valid {
			_, found[leaf] = element.LogicalType.Value.(*format.Float16Type)
			leaf++
		}
	}
	return found
}

func appendFloat16(dst []byte, v parquet.Value) []byte {
	return scalar.AppendNumber(dst, float16(binary.LittleEndian.Uint16(v.ByteArray())))
}

// float16 reads IEEE 754's half precision: a sign, five bits of exponent and ten of fraction.
func float16(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	var n float64
	switch {
	case exponent == 0:
		n = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		n = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		n = math.Inf(1)
	default:
		n = math.NaN()
	}
	if bits>>15 == 1 {
		return -n
	}
	return n
}

func appendInstant(dst []byte, at int64) []byte {
	return time.UnixMicro(at).UTC().AppendFormat(dst, time.RFC3339Nano)
}

func appendPhysical(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32:
		return strconv.AppendInt(dst, int64(v.Int32()), 10)
	case parquet.Int64:
		return strconv.AppendInt(dst, v.Int64(), 10)
	case parquet.Int96: // Spark's times: nanoseconds of the day, then the Julian day
		const julian1970 = 2440588
		parts := v.Int96()
		return appendInstant(dst, (int64(parts[2])-julian1970)*scalar.Day+(int64(parts[1])<<32|int64(parts[0]))/1000)
	case parquet.Float:
		return strconv.AppendFloat(dst, float64(v.Float()), 'g', -1, 32)
	case parquet.Double:
		return scalar.AppendNumber(dst, v.Double())
	default:
		return append(dst, v.ByteArray()...)
	}
}
