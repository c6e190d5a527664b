package decode

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"shoal/internal/scalar"
)

// isShortASCII is quicker than utf8.Valid on the short texts that most fields hold.
func isShortASCII(text []byte) bool {
	n := len(text)
	if n >= 8 {
		return n <= 16 && (binary.LittleEndian.Uint64(text)|binary.LittleEndian.Uint64(text[n-8:]))&0x8080808080808080 == 0
	}
	var all byte
	for _, c := range text {
		all |= c
	}
	return all < utf8.RuneSelf
}

// isOrdinary reports whether text, which is not empty, is sure to need no trimming and to be within its limit.
// Debezium's stand-in for a value starts with an underscore.
func (f *field) isOrdinary(text []byte) bool {
	return len(text) <= f.maxBytes && scalar.IsTrimmed(text) && text[0] != unavailableValue[0]
}

// takesAsItIs reports whether ordinary text is sure to be the field's value, with nothing to respell or refuse.
func (f *field) takesAsItIs(text []byte) bool {
	n := len(text)
	if f.missing != nil && f.missing.match(text) {
		return false
	}
	if f.listed != nil {
		return slices.Contains(f.described.Values, scalar.View(text))
	}
	mayBeRounded := n > 1 && (text[1] == '.' || text[1] == ',')
	maySpellNull := n <= len("NULL") && text[0] > '9'
	return !f.isID || !mayBeRounded && !maySpellNull
}

var roundedID = regexp.MustCompile(`^[1-9][.,][0-9]+[eE]\+[0-9]+$`)

func isRoundedID(text []byte) bool {
	return len(text) > 4 && (text[1] == '.' || text[1] == ',') && bytes.IndexByte(text, '+') > 0 && roundedID.Match(text)
}

func (d *Decoder) toText(f *field, c cell) ([]byte, error) {
	text := d.cells.spell(c)
	switch {
	case len(text) > f.maxBytes:
		return nil, f.rejectf(TooLarge, "has %d bytes, over the limit of %d", len(text), f.maxBytes)
	case f.isIP:
		return d.toAddress(f, c.kind, text)
	case (c.kind == textCell || c.kind == bytesCell) && !utf8.Valid(text):
		return nil, f.rejectEncoding(text)
	case f.isID && isRoundedID(text):
		return nil, f.rejectf(BadValue, "is %s: a spreadsheet has rounded the id; export the column as text", quote(text))
	case f.listed == nil:
		return text, nil
	case f.split == "":
		return f.match(text)
	}
	var joined []byte
	for part := range strings.SplitSeq(scalar.View(text), f.split) {
		listed, err := f.match([]byte(part))
		if err != nil {
			return nil, err
		}
		joined = d.join(joined, f.split, listed)
	}
	return joined, nil
}

func (f *field) rejectEncoding(text []byte) error {
	const advice = "for a file, state its `encoding`, such as windows-1252"
	reject := f.rejectf(BadValue, "is %s, which is not UTF-8; %s", quote(text), advice)
	reject.WrongEncoding = true
	return reject
}

func (f *field) match(text []byte) ([]byte, error) {
	text = scalar.Trim(text)
	for _, listed := range f.listed {
		if bytes.EqualFold(text, listed) {
			return listed, nil
		}
	}
	choices := strings.Join(f.described.Values, ", ")
	return nil, f.rejectf(UnlistedValue, "is %s, not one of %s", quote(bytes.Clone(text)), choices)
}

func (d *Decoder) toAddress(f *field, kind cellKind, text []byte) ([]byte, error) {
	address, _ := netip.AddrFromSlice(text)
	if kind != bytesCell {
		address, _ = netip.ParseAddr(scalar.View(scalar.Trim(text)))
	}
	if !address.IsValid() {
		return nil, f.rejectf(BadValue, "is %s, not an IP address", quote(text))
	}
	return d.cells.keep(address.Unmap().AppendTo(d.cells.scratch)), nil
}
