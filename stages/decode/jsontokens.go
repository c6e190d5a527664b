package decode

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escaped is the kind of a string that must pass through unescape before it is a cell.
const escaped cellKind = 255

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' && (data[i] == ' ' || data[i] == '\n' || data[i] == '\t' || data[i] == '\r') {
		i++
	}
	return i
}

// scanString looks at eight bytes at a time for a quote, a backslash, a control character or a byte
// outside ASCII. The tests can misfire only above a true hit (Warren, Hacker's Delight, 6-1).
func scanString(data []byte, i int) (end int, kind cellKind) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i++; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		hits := (word | (word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones) | (word - ones*' ')) & highs
		if hits != 0 {
			i += bits.TrailingZeros64(hits) / 8
			if data[i] == '"' {
				return i + 1, asciiCell
			}
			break
		}
	}
	return finishString(data, i)
}

func finishString(data []byte, i int) (end int, kind cellKind) {
	for kind = asciiCell; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			return i + 1, kind
		case c < ' ':
			return ^i, kind
		case c >= utf8.RuneSelf:
			kind = max(kind, textCell)
		case c == '\\':
			kind = escaped
			if _, ok := codeUnit(data[i:]); ok {
				i += len(`u0000`)
				continue
			}
			i++
			if i >= len(data) || strings.IndexByte(escapeLetters, data[i]) < 0 {
				return ^i, kind
			}
		}
	}
	return ^len(data), kind
}

const escapeLetters, escapeMeanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// codeUnit reads a \uXXXX.
func codeUnit(text []byte) (rune, bool) {
	var unit [2]byte
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	_, err := hex.Decode(unit[:], text[2:6])
	return rune(binary.BigEndian.Uint16(unit[:])), err == nil
}

// unescape appends the text of a valid string. Half a surrogate pair becomes U+FFFD.
func unescape(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i]...), text[i:]
		r, ok := codeUnit(text)
		if !ok {
			dst, text = append(dst, escapeMeanings[strings.IndexByte(escapeLetters, text[1])]), text[2:]
			continue
		}
		text = text[6:]
		if low, ok := codeUnit(text); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r, text = utf16.DecodeRune(r, low), text[6:]
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// scanKey reads `"key" :` and the space after it.
func scanKey(data []byte, start int) (key []byte, kind cellKind, end int) {
	if start >= len(data) || data[start] != '"' {
		return nil, 0, ^start
	}
	end, kind = scanString(data, start)
	if end < 0 {
		return nil, 0, end
	}
	colon := skipSpace(data, end)
	if colon >= len(data) || data[colon] != ':' {
		return nil, 0, ^colon
	}
	return data[start+1 : end-1], kind, skipSpace(data, colon+1)
}

func skipDigits(data []byte, start int) int {
	i := start
	for uint(i) < uint(len(data)) && data[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

func scanNumber(data []byte, i int) int {
	if data[i] == '-' {
		i++
	}
	if i < len(data) && data[i] == '0' {
		i++
	} else {
		i = skipDigits(data, i)
	}
	if uint(i) < uint(len(data)) && data[i] == '.' {
		i = skipDigits(data, i+1)
	}
	if uint(i) < uint(len(data)) && data[i]|0x20 == 'e' {
		i++
		if i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		i = skipDigits(data, i)
	}
	return i
}

func scanWord(data []byte, i int, word string) int {
	if len(data)-i >= len(word) && string(data[i:i+len(word)]) == word {
		return i + len(word)
	}
	return ^i
}

// skipValue validates a value that lies inside depth objects and lists.
func skipValue(data []byte, i, depth int) int {
	if i >= len(data) {
		return ^i
	}
	switch data[i] {
	case '"':
		i, _ = scanString(data, i)
		return i
	case 't':
		return scanWord(data, i, "true")
	case 'f':
		return scanWord(data, i, "false")
	case 'n':
		return scanWord(data, i, "null")
	case '{', '[':
		return skipNested(data, i, depth+1)
	default:
		return scanNumber(data, i)
	}
}

func skipNested(data []byte, i, depth int) int {
	if depth > MaxDepth {
		return tooDeep
	}
	keyed := data[i] == '{'
	return eachItem(data, i, func(i int) int {
		if keyed {
			_, _, i = scanKey(data, i)
			if i < 0 {
				return i
			}
		}
		return skipValue(data, i, depth)
	})
}

// eachItem has scan read each item of a list or member of an object, and checks the punctuation between them.
func eachItem(data []byte, i int, scan func(start int) (end int)) int {
	closing := data[i] + 2 // in ASCII, for both kinds of bracket
	i = skipSpace(data, i+1)
	if i < len(data) && data[i] == closing {
		return i + 1
	}
	for i < len(data) {
		i = scan(i)
		if i < 0 {
			return i
		}
		i = skipSpace(data, i)
		switch {
		case i < len(data) && data[i] == closing:
			return i + 1
		case i >= len(data) || data[i] != ',':
			return ^i
		}
		i = skipSpace(data, i+1)
	}
	return ^i
}
