package method

import "testing"

// List adds a line to the list of methods, for the length of a test.
func List(t *testing.T, m Method) {
	before := methods
	methods = append(All(), m)
	t.Cleanup(func() { methods = before })
}
