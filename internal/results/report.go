package results

import (
	"errors"

	"shoal/internal/dashboard"
	"shoal/stages/describe"
)

// ReportPage shows what ReportFile holds.
const ReportPage = "report.html"

// Report adds the report, as data and as a page.
func (d *Directory) Report(report *describe.Report) error {
	page, err := d.File(ReportPage)
	if err != nil {
		return err
	}
	return errors.Join(dashboard.WriteReport(page, report), d.JSON(ReportFile, report))
}
