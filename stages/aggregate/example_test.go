package aggregate_test

import (
	"fmt"
	"math"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
)

func Example() {
	s, _ := spec.Parse("hotel.yaml", []byte(`
name: hotel
sources:
  bookings: {user: guest, time: at, id: booking, fields: {revenue: number}}
features:
  spend: {op: sum, of: revenue}
segmentations:
  value: {features: [spend], k: 2}
`), nil)
	plan, _ := aggregate.Compile(s)
	decoder, row := plan.Source(0).NewDecoder(), plan.NewRow()
	for offset, message := range []string{
		`{"guest": "ana", "at": "2026-03-01", "booking": "b-1", "revenue": 400}`,
		`{"guest": "ana", "at": "2026-03-02", "booking": "b-2", "revenue": 150}`,
		`{"guest": "ana", "at": "2026-03-01", "booking": "b-1", "revenue": 300}`,
	} {
		record, _ := decoder.Message([]byte(message), math.MaxInt64)
		event, _ := plan.Pack(nil, 0, record, aggregate.Position{Offset: int64(offset)})
		_ = row.Fold(event)
		values, _, _ := row.Derive(aggregate.NoTime)
		fmt.Println(values.Numbers[0])
	}
	// Output:
	// 400
	// 550
	// 450
}
