package delimited_test

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"shoal/internal/delimited"
)

func rows(delimiter, text string) (all [][]string) {
	splitter := delimited.NewSplitter(delimiter)
	for rest := []byte(text); len(rest) > 0; {
		cells, after, err := splitter.Row(rest)
		row := []string{}
		for _, cell := range cells {
			row = append(row, string(cell))
		}
		if err != nil {
			row = []string{"open quote"}
		}
		all, rest = append(all, row), after
	}
	return all
}

func TestRowsThatRFC4180DoesNotCover(t *testing.T) {
	for _, c := range [][3]string{
		{delimited.Whitespace, " 00001 19970101\t 1   \"a b\" \r\n", `[["00001" "19970101" "1" "a b"]]`},
		{"::", `1::"Heat::Crime|Drama`, `[["1" "\"Heat" "Crime|Drama"]]`},
		{",", `5" disk, "a,b" ,"Heat" (1995),`, `[["5\" disk" "a,b" "\"Heat\" (1995)" ""]]`},
		{",", "1,\"never closed\n2,ok\n3,\"fine\"\n", `[["open quote"] ["2" "ok"] ["3" "fine"]]`},
		{"\t", "a\t\t\"b\"\t", `[["a" "" "b" ""]]`},
	} {
		if got := fmt.Sprintf("%q", rows(c[0], c[1])); got != c[2] {
			t.Errorf("%q: got %s, want %s", c[1], got, c[2])
		}
	}
}

// FuzzRow reads back what encoding/csv writes, and splits anything else without a crash.
func FuzzRow(f *testing.F) {
	f.Add("a|b,c|say \"hi\"|two\nlines| padded |")
	f.Fuzz(func(t *testing.T, text string) {
		for _, delimiter := range []string{",", "::", " ", delimited.Whitespace} {
			rows(delimiter, text)
		}
		row := append(strings.Split(text, "|"), "end")
		var written strings.Builder
		if err := csv.NewWriter(&written).WriteAll([][]string{row, row}); err != nil {
			t.Fatal(err)
		}
		if got := rows(",", written.String()); len(got) != 2 || !slices.Equal(got[0], row) || !slices.Equal(got[1], row) {
			t.Errorf("%q: got %q", written.String(), got)
		}
	})
}
