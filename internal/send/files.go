package send

import (
	"context"

	"shoal/internal/files"
)

// Result says what became of the files' records.
type Result struct {
	Sent   int64 `json:"sent"`
	Unsent int64 `json:"unsent"`
	// Expected is what the pipeline will make of them, which is what `segment` does.
	Expected files.Counts `json:"expected"`
}

// Files sends every record that a message can stand for, even those that will become dead letters,
// and reports the others to unsent. When a later record stops it, the earlier ones have still been sent.
func Files(ctx context.Context, p *Producer, job files.Job, unsent func(files.Rejected)) (Result, error) {
	var result Result
	counts, err := files.Messages(ctx, job, func(messages []files.Message, left []files.Rejected) error {
		for _, m := range messages {
			if err := p.Add(ctx, m.Topic, m.Key, m.Value); err != nil {
				return err
			}
			result.Sent++
		}
		for _, rejected := range left {
			result.Unsent++
			unsent(rejected)
		}
		return nil
	})
	result.Expected = counts
	if flushErr := p.Flush(ctx); flushErr != nil {
		return result, flushErr
	}
	if err != nil {
		return result, err
	}
	for _, input := range job.Inputs { // an empty file still makes its topic
		if err := p.Open(ctx, input.Topic); err != nil {
			return result, err
		}
	}
	return result, nil
}
