package generate_test

import (
	"bytes"
	"testing"
	"time"

	"shoal/internal/generate"
)

func TestLiveHotelBookingsAllHaveAGuest(t *testing.T) {
	g, err := generate.NewDemo("hotel", 1, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	for range 2000 {
		if event := g.Next(); !bytes.Contains(event.Value, []byte(`"g-`)) {
			t.Fatalf("%s would be a dead letter", event.Value)
		}
	}
}
