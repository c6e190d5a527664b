package files_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

const (
	cleanCSV = "user_id,at,amount,note\n007,2026-03-01,12.5,\"José, hi\"\n1780921717355446273,2026-03-02 10:30:00,1234,\n"
	clean    = "007 2026-03-01T00:00:00Z 12.5 José, hi|1780921717355446273 2026-03-02T10:30:00Z 1234 "
	first    = `{"user_id": "007", "at": "2026-03-01", "amount": 12.5, "note": "José, hi"}`
	second   = `{"user_id": 1780921717355446273, "at": 1772447400, "amount": "1234"}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "sample")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func shop(options string) *spec.Spec {
	return must(spec.Parse("shop.yaml", []byte(`{name: shop, features: {n: {op: count}}, sources: {orders:
		{user: user_id, time: at, fields: {amount: number, note: {type: text, optional: true}}, `+options+`}}}`), nil))
}

func job(s *spec.Spec, args ...string) files.Job {
	return files.Job{Spec: s, Inputs: must(files.Resolve(s, args))}
}

func show(r *decode.Record) string {
	return fmt.Sprintf("%s %s %v %s", r.User, time.UnixMicro(r.Time).UTC().Format(time.RFC3339),
		r.Env.Values[0].Number, r.Env.Values[1].Text)
}

func read(t testing.TB, s *spec.Spec, content string) (records, rejects []string, err error) {
	visit := func(out *[]string, e files.Event) { *out = append(*out, show(e.Record)) }
	_, err = files.Decode(t.Context(), job(s, write(t, content)), visit,
		func(out *[]string, rejected []files.Rejected) error {
			records, *out = append(records, *out...), nil
			for _, r := range rejected {
				rejects = append(rejects, fmt.Sprint(r.Line, " ", r.Cause))
			}
			return nil
		})
	return records, rejects, err
}

// sent decodes the messages for a file as a live pipeline would.
func sent(t *testing.T, sender, pipeline *spec.Spec, content string) (records []string) {
	d := must(decode.Compile(pipeline, pipeline.Sources[0])).NewDecoder()
	work := job(sender, write(t, content))
	must(files.Messages(t.Context(), work, func(messages []files.Message, _ []files.Rejected) error {
		for _, m := range messages {
			if r, err := d.Message(m.Value, 1<<62); err == nil && bytes.Equal(m.Key, r.User) {
				records = append(records, show(r))
			}
		}
		return nil
	}))
	return records
}

func compressed(content string, wrap func(io.Writer) io.WriteCloser) string {
	var out strings.Builder
	w := wrap(&out)
	must(io.WriteString(w, content))
	must(0, w.Close())
	return out.String()
}

func gzipped(content string) string {
	return compressed(content, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func zstded(content string) string {
	return compressed(content, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) })
}

func zipped(content string, names ...string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for _, name := range names {
		must(io.WriteString(must(archive.Create(name)), content))
	}
	must(0, archive.Close())
	return out.String()
}

func parquetSample() string {
	type row struct {
		User   string    `parquet:"user_id"`
		At     time.Time `parquet:"at,timestamp(millisecond)"`
		Amount int64     `parquet:"amount,decimal(2:18)"`
		Note   *string   `parquet:"note,optional"`
		Tags   []string  `parquet:"tags,list"`
	}
	var out bytes.Buffer
	must(0, parquet.Write(&out, []row{
		{"007", time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), 1250, new("José, hi"), []string{"a", "b"}},
		{"1780921717355446273", time.Unix(1772447400, 0), 123400, nil, nil},
	}))
	return out.String()
}

func workbookSample() string {
	book := excelize.NewFile()
	must(0, book.SetCellStr("Sheet1", "A1", "Read me first"))
	must(book.NewSheet("Orders"))
	for cell, row := range map[string][]any{
		"A1": {"Orders in March"}, "A3": {"User ID", "At", "Amount", "Note"},
		"A4": {7, time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), 12.5, "José, hi"},
		"A6": {"1780921717355446273", time.Unix(1772447400, 0).UTC(), 1234},
	} {
		must(0, book.SetSheetRow("Orders", cell, &row))
	}
	for cell, format := range map[string]string{"A4": "000", "C4": "0", "C6": "#,##0.00"} {
		must(0, book.SetCellStyle("Orders", cell, cell, must(book.NewStyle(&excelize.Style{CustomNumFmt: &format}))))
	}
	return must(book.WriteToBuffer()).String()
}

func TestEveryFormOfAFileGivesTheSameRecords(t *testing.T) {
	header, body, _ := strings.Cut(cleanCSV, "\n")
	for name, c := range map[string]struct{ content, options string }{
		"csv":           {content: cleanCSV},
		"mark and CRLF": {content: "\ufeff" + strings.ReplaceAll(cleanCSV, "\n", "\r\n")},
		"CR":            {content: strings.ReplaceAll(cleanCSV, "\n", "\r")},
		"UTF-16": {content: must(unicode.UTF16(unicode.LittleEndian,
			unicode.UseBOM).NewEncoder().String(cleanCSV))},
		"stated encoding": {strings.ReplaceAll(cleanCSV, "é", "\xe9"), "encoding: windows-1252"},
		"title and gaps":  {content: "Orders, March,,\n\n,,,\n User ID ,AT,Amount,note\n\n" + body + ",,,\n"},
		"joined files":    {content: strings.Replace(cleanCSV, "\n178", "\n"+header+"\n178", 1)},
		"semicolons": {content: "sep=;\nuser_id;at;amount;note\n007;2026-03-01;12,5;José, hi\n" +
			"1780921717355446273;2026-03-02 10:30;1.234;"},
		"stated decimal": {"user_id\tat\tamount\tnote\n007\t20260301\t12,500\tJosé, hi\n" +
			"1780921717355446273\t1772447400\t1.234\t", "decimal: ','"},
		"no header": {"007::2026-03-01::12.5::José, hi\n1780921717355446273::1772447400::1234::",
			"delimiter: '::', columns: [user_id, at, amount, note]"},
		"csv topic": {cleanCSV, "format: csv, columns: [note, amount, at, user_id]"},
		"whitespace": {content: " user_id  at amount note\n 007 20260301   12.5 \"José, hi\"\n 1780921717355446273 " +
			"1772447400 1234 \"\"\n"},
		"JSON Lines":        {content: "\n" + first + "\r\n\n" + second},
		"JSON array":        {content: "[\n" + first + ",\n" + second + "]\n"},
		"indented objects":  {content: strings.ReplaceAll(first+second, "{", "{\n  ")},
		"gzip":              {content: gzipped(header+"\n") + gzipped(body)},
		"zstd":              {content: zstded(first + "\n" + second)},
		"zip":               {content: zipped(cleanCSV, "data/orders.csv", "__MACOSX/._orders.csv")},
		"comments":          {content: "# Made by \"shop\n#fields," + header + "\n#types,a,b,c,d\n" + body + "#end\n"},
		"Parquet":           {content: parquetSample()},
		"gzipped Parquet":   {content: gzipped(parquetSample())},
		"xlsx":              {content: workbookSample()},
		"xlsx, comma topic": {workbookSample(), "decimal: ','"},
	} {
		s := shop(c.options)
		records, rejects, err := read(t, s, c.content)
		if strings.Join(records, "|") != clean || rejects != nil || err != nil {
			t.Errorf("%s: got %q, %q, %v", name, records, rejects, err)
		} else if got := strings.Join(sent(t, s, s, c.content), "|"); got != clean {
			t.Errorf("%s, once sent: got %q", name, got)
		}
	}
}

func TestMappedColumnsReachAPipelineWithOrWithoutTheMap(t *testing.T) {
	mapped := shop("")
	must(0, mapped.Map("user", "client"))
	for _, pipeline := range []*spec.Spec{mapped, shop("")} {
		got := strings.Join(sent(t, mapped, pipeline, strings.Replace(cleanCSV, "user_id", "client", 1)), "|")
		if got != clean {
			t.Errorf("got %q", got)
		}
	}
}

func TestFilesThatCannotBeReadSayWhy(t *testing.T) {
	blank := strings.Repeat("\n", 40<<20)
	for want, content := range map[string]string{
		"holds no records":                     "user_id,at,amount\n\n",
		`no column "user_id" among usr_id`:     strings.Replace(cleanCSV, "user_id", "usr_id", 1),
		"both named \"amount\"":                "user_id,at,amount,amount\n1,1,1,1\n",
		"has no header":                        "1,1772447400,3\n",
		"(2 of 3), as on line 3: at is \"03/0": "user_id,at,amount\na,2026-03-01,1\na,03/04/2026,1\na,03/05/2026,1\n",
		"look like a spreadsheet's dates":      "user_id,at,amount\na,46082,1\n",
		"has no closing bracket":               "[" + first + ",",
		"line 2 starts a record that is not":   "[" + first + ",\n{oops}]",
		"damaged or cut off":                   gzipped(cleanCSV)[:60],
		"sample: it is damaged or cut off":     parquetSample()[:100],
		"line 4 starts a record that is over":  cleanCSV + strings.Repeat("x", 3<<20),
		"expands to over 500 times":            zstded(cleanCSV + blank),
		"it expands":                           zipped(blank, "a.csv"),
		"the row has 1 cells":                  cleanCSV + strings.Repeat("x\n", 5<<20),
		"may mean thousands":                   "user_id;at;amount\na;2026-03-01;1.234\n",
		"it is not text":                       strings.Repeat("\x00\x01", 100),
	} {
		if _, _, err := read(t, shop(""), content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestChunksKeepOrderAndLines(t *testing.T) {
	var csv, array strings.Builder
	var wantRecords, wantRejects []string
	csv.WriteString("user_id,at,amount,note\n")
	note := strings.Repeat("word\n", 40) + `5" disk`
	for i := range 20_000 {
		amount := fmt.Sprint(i)
		if i%1000 == 999 {
			amount, wantRejects = "lots", append(wantRejects, fmt.Sprint(2+i*41, " bad_value"))
		} else {
			wantRecords = append(wantRecords, fmt.Sprintf("u 2026-03-01T00:00:00Z %d %s", i, note))
		}
		fmt.Fprintf(&csv, "u,2026-03-01,%s,\"%s\"\n", amount, strings.ReplaceAll(note, `"`, `""`))
		fmt.Fprintf(&array, `{"user_id": "u", "at": "2026-03-01", "amount": %q, "note": %q%s},`, amount, note,
			strings.Repeat("\n", 41))
	}
	for _, content := range []string{csv.String(), "[\n" + strings.TrimSuffix(array.String(), ",") + "]"} {
		records, rejects, err := read(t, shop(""), content)
		if err != nil || !slices.Equal(records, wantRecords) || !slices.Equal(rejects, wantRejects) {
			t.Errorf("%.20q: got %d records, %q, %v", content, len(records), rejects, err)
		}
	}
}

func TestAFailureToDeliverStopsTheReading(t *testing.T) {
	full := errors.New("disk full")
	path := write(t, cleanCSV+strings.Repeat("a,2026-03-01,1,"+strings.Repeat("x", 1000)+"\n", 20_000))
	fail := func(*int, []files.Rejected) error { return full }
	_, err := files.Decode(t.Context(), job(shop(""), path), func(*int, files.Event) {}, fail)
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestAFileFeedsEverySourceOnItsTopic(t *testing.T) {
	s := must(spec.Parse("calls.yaml", []byte(`{name: calls, features: {n: {op: count, source: out}}, sources: {
		out: {topic: calls, user: caller, time: at}, in: {topic: calls, user: callee, time: at},
		labels: {user: line, time: at}}}`), nil))
	got := fmt.Sprint(files.Resolve(s, []string{"a.csv", "in=b.csv", "dir/labels.csv.gz", "labels=-", "data/day=1/c.csv"}))
	const want = "[{a.csv calls [0 1]} {b.csv calls [0 1]} {dir/labels.csv.gz labels [2]} " +
		"{- labels [2]} {data/day=1/c.csv calls [0 1]}] <nil>"
	if got != want {
		t.Errorf("got %s", got)
	}
	_, err := files.Resolve(s, []string{"lables=a.csv"})
	if err == nil || !strings.Contains(err.Error(), `did you mean "labels"?`) {
		t.Errorf("got %v", err)
	}
}

func TestTables(t *testing.T) {
	for content, want := range map[string]string{
		"Report\n\nid;spend;city\na;1,5;Porto\nb;NA;Faro\n": "[id spend city] [4 5] [1.5 NaN] <nil>",
		"  1 2.5\n  3 4\n": "[column1 column2] [1 2] [2.5 4] <nil>",
		`{"id": 1}` + "\n" + `{"id": 2, "total": {"spend": 3}}`: "[id total.spend] [1 2] [NaN 3] <nil>",
		"id,city\n1,Porto\n":           `column "city" is not numeric`,
		"id,spend\n1,2\n2,3\n3,lots\n": `sample:4: column "spend" holds "lots"`,
		"id,spend\n1,2\n2,3\n4\n":      "sample:4: the row has 1 cells",
	} {
		table, err := files.ReadTable(write(t, content))
		got := fmt.Sprint(err)
		if err == nil {
			numbers, err := table.Columns[1].Numbers()
			got = fmt.Sprint(table.Header(), table.Lines, numbers, err)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, seed := range []string{cleanCSV, first + "\n" + second, "[" + first + "]", gzipped(cleanCSV), parquetSample()} {
		f.Add(seed)
	}
	s := shop("")
	f.Fuzz(func(t *testing.T, content string) {
		if records, rejects, err := read(t, s, content); err == nil && len(records) < len(rejects) {
			t.Errorf("most records were rejected, with no error")
		}
		_, _ = files.ReadTable(write(t, content))
	})
}

func BenchmarkCSV(b *testing.B) {
	const rows = 1_000_000
	var csv strings.Builder
	csv.WriteString("user_id,at,amount,note,channel,quantity\n")
	for i := range rows {
		fmt.Fprintf(&csv, "user-%d,%s,%.2f,sku-%d,web,%d\n", i*7919%rows,
			time.Unix(1767225600+int64(i), 0).UTC().Format(time.RFC3339), float64(i*31%50000)/100, i%5000, i%9)
	}
	work := job(shop(""), write(b, csv.String()))
	for b.Loop() {
		must(files.Decode(b.Context(), work, func(*int, files.Event) {}, func(*int, []files.Rejected) error { return nil }))
	}
	b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "records/s")
}
