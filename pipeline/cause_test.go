package pipeline_test

import (
	"testing"

	"shoal/stages/changelog"
)

func TestACancellationIsTheUsersOwnActivity(t *testing.T) {
	r := newRig(t, "time: at,", "time: at, id: id,",
		"kmeans, features: [basket], k: 3, scale: none", "bands, features: [spend], edges: [100]")
	r.send(
		r.raw(0, `{"user":"ana","id":1,"at":"2019-03-01","amount":10}`),
		r.raw(0, `{"user":"ana","id":2,"at":"2019-03-01","amount":200}`),
	)
	r.serve()
	r.wait()
	r.send(r.raw(0, `{"user":"ana","id":2,"amount":-1}`))
	r.wait()
	if changes := r.changes()["ana"]; len(changes) != 2 || changes[1].Cause != changelog.Activity {
		t.Errorf("%+v", changes)
	}
}
