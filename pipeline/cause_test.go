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

func TestAMoveAfterARestoreIsStillTheUsersOwnActivity(t *testing.T) {
	r := newRig(t, "shards: 4", "shards: 1",
		"kmeans, features: [basket], k: 3, scale: none", "bands, features: [recent], edges: [100]")
	r.send(r.order("ana", start, 60), r.order("bo", start, 1))
	restore := r.catchUpAndBackUp()

	// By June her first order has left the window, so that her row says another thing than it would have in March.
	second, june := r.serve(), start.AddDate(0, 3, 0)
	r.send(r.order("bo", june, 500))
	r.wait()
	r.send(r.order("ana", start.AddDate(0, 1, 0), 60))
	r.wait()
	r.ok(second.stop())
	restore()
	r.serve()
	r.wait()
	r.send(r.order("ana", june, 60))
	r.wait()
	if changes := r.changes()["ana"]; changes[len(changes)-1].Cause != changelog.Activity {
		t.Errorf("%+v", changes)
	}
}
