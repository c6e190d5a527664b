package doctor

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/pipeline/kafka"
)

// rightsUntold is what a broker sends in place of the set of operations that it allows.
const rightsUntold = math.MinInt32

var operationNames = map[kmsg.ACLOperation]string{kmsg.ACLOperationRead: "Read", kmsg.ACLOperationWrite: "Write"}

// rights reports each operation that is not in the allowed set, and returns whether there was none.
func (e kafkaExam) rights(kind, name string, allowed int32, needs ...kmsg.ACLOperation) (granted bool) {
	granted = true
	for _, operation := range needs {
		if allowed != rightsUntold && allowed&(1<<operation) == 0 {
			granted = false
			right := operationNames[operation]
			e.report.Add(Failure, grantCommand(kind, name, right), "this login has no %s right on %s %s", right, kind, name)
		}
	}
	return granted
}

func (e kafkaExam) group(ctx context.Context, name string) {
	allowed, err := e.groupRights(ctx, name)
	if err != nil && !errors.Is(err, kerr.GroupAuthorizationFailed) {
		e.report.Add(Failure, "", "group %s cannot be described: %v", name, err)
	} else if e.rights("group", name, allowed, kmsg.ACLOperationRead) {
		e.report.Add(OK, "", "group %s is open to this login", name)
	}
}

func (e kafkaExam) groupRights(ctx context.Context, name string) (allowed int32, err error) {
	if _, err := e.client.Members(ctx, name); err != nil { // this also waits for a coordinator
		return 0, err
	}
	request := &describegroups.Request{Groups: []string{name}, IncludeAuthorizedOperations: true}
	response, err := kafka.Ask[describegroups.Response](ctx, e.client, request)
	if err != nil {
		return 0, err
	}
	return response.Groups[0].AuthorizedOperations, nil
}

func grantCommand(kind, name, operation string) string {
	return fmt.Sprintf("kafka-acls.sh --bootstrap-server $BROKERS --add --allow-principal User:NAME "+
		"--operation %s --%s %s",
		operation, kind, name)
}
