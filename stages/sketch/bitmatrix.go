package sketch

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/wire"
)

// A bitMatrix is Flajolet and Martin's sketch (Probabilistic counting algorithms for data base applications, 1985).
// A value sets one bit: in any column, and in row r with probability 2^-(r+1). Most rows are nearly full or nearly
// empty, so they compress well. In the same space HyperLogLog's error is a third larger (Lang, Back to the future:
// an even more nearly optimal cardinality estimation algorithm, 2017).
//
// Each row is stored as its number of set bits, and then its bits after their length.
type bitMatrix [matrixRows]bitRow

const (
	matrixRows    = 24   // enough for ten billion values
	matrixColumns = 3072 // as many as fit in MaxBytes, with room for bad luck
)

type bitRow [matrixColumns / 64]uint64

func (h Hash) place() (row, column int) {
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], uint64(h))
	mixed := xxhash.Sum64(encoded[:])
	return min(bits.TrailingZeros64(mixed), matrixRows-1), int(mixed >> 32 * matrixColumns >> 32)
}

func (m *bitMatrix) add(value Hash) {
	row, column := value.place()
	m[row].set(column)
}

func (m *bitMatrix) merge(stored []byte) {
	reader := wire.NewReader(stored)
	for i := range m {
		row := decodeRow(readRow(&reader))
		for j, word := range row {
			m[i][j] |= word
		}
	}
}

func (m *bitMatrix) append(dst []byte) []byte {
	for i := range m {
		dst = m[i].append(dst)
	}
	return dst
}

func (m *bitMatrix) counts() (filled rowCounts) {
	for i := range m {
		filled[i] = m[i].count()
	}
	return filled
}

func storedCounts(stored []byte) (filled rowCounts) {
	reader := wire.NewReader(stored)
	for i := range filled {
		filled[i], _ = readRow(&reader)
	}
	return filled
}

// addToMatrix unpacks only the row that the value falls in. For a very large user that row is usually full already.
func (d *Distinct) addToMatrix(state []byte, value Hash) []byte {
	index, column := value.place()
	reader := wire.NewReader(state[1:])
	for range index {
		readRow(&reader)
	}
	start := len(state) - reader.Len()
	count, encoded := readRow(&reader)
	if count == matrixColumns {
		return state
	}
	row := decodeRow(count, encoded)
	if row.has(column) {
		return state
	}
	row.set(column)
	d.encoded = row.append(d.encoded[:0])
	return slices.Replace(state, start, len(state)-reader.Len(), d.encoded...)
}

func readRow(reader *wire.Reader) (count int, encoded []byte) {
	count = int(min(reader.Uint(), matrixColumns))
	return count, reader.Bytes()
}

func (r *bitRow) set(column int) { r[column/64] |= 1 << (column % 64) }

func (r *bitRow) has(column int) bool { return r[column/64]&(1<<(column%64)) != 0 }

func (r *bitRow) count() (n int) {
	for _, word := range r {
		n += bits.OnesCount64(word)
	}
	return n
}

func (r *bitRow) invert() {
	for i := range r {
		r[i] = ^r[i]
	}
}

// rareBits says whether a row with count set bits is stored by its ones or its zeros, and how many those are.
func rareBits(count int) (rare int, zeros bool) {
	return min(count, matrixColumns-count), count > matrixColumns/2
}

// riceWidth is the number of plain bits in the Rice code of each gap between rare bits.
// It is 0 when the row is so evenly filled that it is stored as it is.
func riceWidth(rare int) int {
	return bits.Len(uint(matrixColumns*3/4/max(rare, 1))) - 1
}

// longestRow bounds a row's code. Its unary parts take at most a bit for two columns, and the rest takes
// at most three bits for four.
const longestRow = 2 * matrixColumns / 8

func (r *bitRow) append(dst []byte) []byte {
	count := r.count()
	dst = binary.AppendUvarint(dst, uint64(count))
	rare, zeros := rareBits(count)
	width := riceWidth(rare)
	var code [longestRow]byte
	if width == 0 {
		for i, word := range r {
			binary.LittleEndian.PutUint64(code[8*i:], word)
		}
		return wire.AppendBytes(dst, code[:matrixColumns/8])
	}

	row := *r
	if zeros {
		row.invert()
	}
	written, next := 0, 0
	for i, word := range row {
		for ; word != 0; word &= word - 1 {
			column := 64*i + bits.TrailingZeros64(word)
			gap := column - next
			next = column + 1
			written += gap >> width // so many zeros, then a one, then the gap's low bits
			symbol := uint32(gap&(1<<width-1)<<1|1) << (written % 8)
			binary.LittleEndian.PutUint32(code[written/8:], symbol|uint32(code[written/8]))
			written += 1 + width
		}
	}
	return wire.AppendBytes(dst, code[:(written+7)/8])
}

func decodeRow(count int, encoded []byte) (row bitRow) {
	var code [longestRow + 16]byte
	length := 8 * copy(code[:longestRow], encoded)
	rare, zeros := rareBits(count)
	width := riceWidth(rare)
	if width == 0 {
		for i := range row {
			row[i] = binary.LittleEndian.Uint64(code[8*i:])
		}
		return row
	}

	const longestRun = 32 // so that a run and the bits after it are in one word
	read, column := 0, 0
	for rare > 0 && read < length {
		word := binary.LittleEndian.Uint64(code[read/8:]) >> (read % 8)
		run := min(bits.TrailingZeros64(word), longestRun)
		column += run << width
		read += run
		if run == longestRun {
			continue
		}
		column += int(word>>(run+1)) & (1<<width - 1)
		read += 1 + width
		if column >= matrixColumns {
			break
		}
		row.set(column)
		column++
		rare--
	}
	if zeros {
		row.invert()
	}
	return row
}

// rowCounts holds the number of set bits in each row, which is all that the estimate needs.
type rowCounts [matrixRows]int

// rowShare is the probability that a value falls in the row. The last row takes all that is left.
func rowShare(row int) float64 { return 1 / float64(uint64(1)<<min(row+1, matrixRows-1)) }

// estimate returns the most likely number of values. With x values a column, a bit of a row with share p is set with
// probability 1-exp(-xp), so the likelihood peaks where Σ set·p/(exp(xp)-1) = Σ unset·p. The left side is convex and
// falls, so Newton's method converges from any start below the root.
func (c *rowCounts) estimate() float64 {
	var setBits, setShare, unsetShare float64
	for row, set := range c {
		setBits += float64(set)
		setShare += float64(set) * rowShare(row)
		unsetShare += float64(matrixColumns-set) * rowShare(row)
	}
	x := setBits / (unsetShare + setShare/2)
	for range 64 {
		excess, slope := -unsetShare, 0.0
		odds := math.Expm1(x * rowShare(matrixRows-1))
		for row := matrixRows - 1; row >= 0; row-- {
			share, inverse := rowShare(row), 1/odds
			excess += float64(c[row]) * share * inverse
			slope += float64(c[row]) * share * share * inverse * (1 + inverse)
			if row < matrixRows-1 {
				odds *= odds + 2 // exp(2y)-1 from exp(y)-1
			}
		}
		step := excess / slope
		if !(step > x*1e-6) {
			break
		}
		x += step
	}
	return x * matrixColumns
}
