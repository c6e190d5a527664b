package files_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/internal/testenv"
)

const columns = "user_id,at,amount\n"

func TestAFileIsReadInTheNotationThatItProves(t *testing.T) {
	const april = "a 2025-04-03T00:00:00Z 1357 |a 2025-04-20T07:05:00Z -2.5 "
	s := shop("")
	for _, content := range []string{
		"user_id;at;amount\na;03.04.2025;1.357\na;20.04.2025 07:05;-2,5\n",
		"user_id;at;amount\na;3/4/2025;1.357 €\na;20/4/2025 7:05;-2,50 €\n",
		columns + "a,4/3/2025,\"$1,357\"\na,4/20/2025 7:05 AM,($2.50)\n",
		columns + "a,04-03-2025,USD 1357\na,04-20-2025 07:05:00,2.5-\n",
	} {
		records, rejects, err := read(t, s, content)
		if strings.Join(records, "|") != april || rejects != nil || err != nil {
			t.Errorf("%q: got %q, %q, %v", content, records, rejects, err)
		}
		if got := strings.Join(sent(t, s, s, content), "|"); got != april {
			t.Errorf("%q, once sent: got %q", content, got)
		}
	}
	late := columns + strings.Repeat("a,03/04/2025,1\n", 200_000) + "a,13/04/2025,1\n"
	if records, _, err := read(t, s, late); err != nil || records[0] != "a 2025-04-03T00:00:00Z 1 " {
		t.Errorf("with the proof on the last line: got %v", err)
	}
}

func TestAFileThatProvesNothingOrTooMuchIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		columns + "a,03/04/2025,1\n":                                 "ambiguous",
		columns + "a,13/04/2025,1\na,04/13/2025,1\n":                 "ambiguous",
		columns + "a,2025-04-03,$1.50\na,2025-04-03,€2\n":            "amounts in $ and in €",
		columns + "a,2025-04-03,\"$1,357\"\n":                        "decimal",
		columns + "a,20485,1\n":                                      "layout: days",
		"ana,2025-04-03,1\nbo,2025-04-04,2\n":                        "has no header; list its 3 `columns`",
		cleanCSV + "a,2025-04-03,1,x\na,2025-04-03,1,VOUCHER \xa310": "line 5: note is not UTF-8",
	} {
		if _, _, err := read(t, shop(""), content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
	dollars, euros := write(t, columns+"a,2025-04-03,$1\n"), write(t, columns+"a,2025-04-03,€1\n")
	_, err := files.Decode(t.Context(), job(shop(""), dollars, euros), func(*int, files.Event) {}, ignore)
	if err == nil || !strings.Contains(err.Error(), "amounts in $ and in €") {
		t.Errorf("with a currency in each file: got %v", err)
	}
}

func ignore(*int, []files.Rejected) error { return nil }

func TestEveryFileInAZipIsRead(t *testing.T) {
	records, _, err := read(t, shop(""), zipped(gzipped(cleanCSV), "a.csv.gz", "b.csv.gz"))
	if got := strings.Join(records, "|"); got != clean+"|"+clean || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRecordsAreToldFromHeadersAndComments(t *testing.T) {
	notes := "\"" + strings.Repeat("field 1: a value\n", 30) + "\""
	for content, want := range map[string]string{
		"ana,2025-04-03,Porto\nbo,2025-04-04,Faro\n":           "[column1 column2 column3] 2",
		"#1001,ana,5\n#1002,bo,7\n":                            "[column1 column2 column3] 2",
		"name,2023,2024\nana,5,7\n":                            "[name 2023 2024] 1",
		"name,2025-01,2025-02\nana,5,7\n":                      "[name 2025-01 2025-02] 1",
		"#,name\n1,ana\n":                                      "[# name] 1",
		"# Orders\norder,n\n#1001,5\n#1002,7\n# The end\n":     "[order n] 2",
		"#Version: 1\n#Fields: ip bytes\n10.0.0.1 5\n":         "[ip bytes] 1",
		"id,notes,n\n" + strings.Repeat("1,"+notes+",5\n", 10): "[id notes n] 10",
	} {
		table, err := files.ReadTable(write(t, content))
		if err != nil || fmt.Sprint(table.Header(), " ", table.Rows()) != want {
			t.Errorf("%.60q: got %+v, %v, want %s", content, table, err, want)
		}
	}
}

func TestACellsFormatDecidesWhatItsNumberIs(t *testing.T) {
	for format, want := range map[string]string{
		"000-00-0000": "45767.5", "?/?": "45767.5", `0" decks"`: "45767.5", `[$-409]#,##0\d`: "45767.5",
		"0.00E+00": "45767.5",
		"yyyymmdd": "2025-04-20T12:00:00", "ddd dd/mm/yyyy": "2025-04-20T12:00:00", "mmmm": "2025-04-20T12:00:00",
		"[$-407]d. mmm": "2025-04-20T12:00:00", "hh:mm": "2025-04-20T12:00:00", "[h]:mm:ss": "1098420:00:00",
	} {
		book := excelize.NewFile()
		must(0, book.SetSheetRow("Sheet1", "A1", &[]any{"name", "value"}))
		must(0, book.SetSheetRow("Sheet1", "A2", &[]any{"ana", 45767.5}))
		must(0, book.SetCellStyle("Sheet1", "A2", "B2", must(book.NewStyle(&excelize.Style{CustomNumFmt: &format}))))
		table := must(files.ReadTable(write(t, must(book.WriteToBuffer()).String())))
		if name, got := table.Columns[0].Text(0), table.Columns[1].Text(0); got != want || name != "ana" {
			t.Errorf("%s: got %s and %s, want %s", format, name, got, want)
		}
	}
}

func TestNumbersTypedAsTextInAWorkbook(t *testing.T) {
	for want, amounts := range map[string][]any{
		"1357.84 12.5":       {"1,357.84", 12.5},
		"1357.84 0.5":        {"1.357,84", 0.5},
		"may mean thousands": {"12,5", "1.357"},
	} {
		book := excelize.NewFile()
		must(0, book.SetSheetRow("Sheet1", "A1", &[]any{"user_id", "at", "amount"}))
		for i, amount := range amounts {
			must(0, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &[]any{"a", "2025-04-03", amount}))
		}
		records, _, err := read(t, shop(""), must(book.WriteToBuffer()).String())
		got := strings.ReplaceAll(fmt.Sprint(strings.Join(records, ""), err), "a 2025-04-03T00:00:00Z ", "")
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// The wanted values are pyarrow's.
func TestTheParquetProjectsFiles(t *testing.T) {
	for name, want := range map[string]string{
		"float16_nonzeros_and_nans":         "x: 1 -2 NaN",
		"list_columns":                      `int64_list: ["1","2","3"] [null,"1"] ["4"] utf8_list: ["abc",`,
		"nested_maps.snappy":                `a: {"a":{"1":"true","2":"false"}} {"b":{"1":"true"}} {"c":null}`,
		"nullable.impala":                   `nested_struct.C.d: [[{"E":"10","F":"aaa"},{"E":"-10","F":"bbb"}],[{`,
		"hadoop_lz4_compressed":             "old LZ4 codec",
		"non_hadoop_lz4_compressed":         "old LZ4 codec",
		"column_chunk_key_value_metadata":   "or uses a part of Parquet that Shoal cannot read",
		"datapage_v2_empty_datapage.snappy": "or uses a part of Parquet that Shoal cannot read",
	} {
		table, err := files.ReadTable(testenv.Data(t, "parquet/"+name+".parquet"))
		got := fmt.Sprint(err)
		for i := 0; err == nil && i < len(table.Columns); i++ {
			got += " " + table.Columns[i].Name + ":"
			for row := range min(3, table.Rows()) {
				got += " " + table.Columns[i].Text(row)
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestPathsLeadIntoParquetMapsAndLists(t *testing.T) {
	s := must(spec.Parse("s.yaml", []byte(`{name: s, features: {n: {op: count}}, sources: {s: {
		user: id, time: {value: 2025-01-01}, fields: {
		n: {type: number, from: "nested_struct.C.d[*][*].E", default: -1},
		k: {type: text, from: int_map.k2, default: none}}}}}`), nil))
	var got []string
	must(files.Decode(t.Context(), job(s, testenv.Data(t, "parquet/nullable.impala.parquet")),
		func(_ *int, e files.Event) { got = append(got, show(e.Record)) }, ignore))
	if want := "[1 2025-01-01T00:00:00Z 11 100 2 2025-01-01T00:00:00Z 11 none]"; fmt.Sprint(got[:2]) != want {
		t.Errorf("got %v", got)
	}
}
