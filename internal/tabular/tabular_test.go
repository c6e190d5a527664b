package tabular

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"shoal/internal/files"
)

func TestAmountsCodesAndIDsAreToldApart(t *testing.T) {
	text := "CustomerID,src_ip_numeric,ip_bytes,Status,Tariff Plan,Churn,visits,paid,credit_class\n"
	for i := range 60 {
		text += fmt.Sprintf("%d,%d,%d,%d,%d,%d,%d,%d,%d.5\n", 7*i, 3232235520+i%9, 90*i, 1+i%2, i%5, i%2, i%5, i%2*30, i%3)
	}
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	table, err := files.ReadTable(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []Kind{ID, ID, Amount, Code, Code, Code, Amount, Amount, Amount} {
		column := table.Columns[i]
		numbers, _ := column.Numbers()
		if got := KindOf(column, numbers); got != want {
			t.Errorf("%s is of kind %d, want %d", column.Name, got, want)
		}
	}
}
