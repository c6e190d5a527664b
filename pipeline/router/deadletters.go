package router

import (
	"context"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
)

// addDeadLetter points into the record's fetch, so dead letters are flushed before that is released.
func (r *Router) addDeadLetter(record *kafka.Record, source int, reject *decode.Reject) {
	r.deadLetters = append(r.deadLetters, topology.DeadLetterMessage(r.generation.Entry, record, source, reject))
}

func (r *Router) flushDeadLetters(ctx context.Context) error {
	if len(r.deadLetters) == 0 {
		return nil
	}
	topic, err := r.deadLettersTopic(ctx)
	if err != nil {
		return err
	}
	letters := r.deadLetters
	r.deadLetters = nil
	return r.kafka.WriteDeadLetters(ctx, topic, letters)
}

// deadLettersTopic is a topic of the generation's own unless it is live, since a candidate publishes nothing.
func (r *Router) deadLettersTopic(ctx context.Context) (string, error) {
	if r.generation.Live {
		return topology.DeadLettersTopic(r.generation.Pipeline), nil
	}
	rejects := topology.RejectsTopicSpec(r.generation.Pipeline, r.generation.Entry.Name)
	if !r.hasRejectsTopic {
		if err := r.kafka.CreateTopic(ctx, rejects); err != nil {
			return "", err
		}
		r.hasRejectsTopic = true
	}
	return rejects.Name, nil
}
