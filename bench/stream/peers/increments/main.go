// Command increments is the benchmark's job as a plain consumer with pipelined Redis increments. Its
// aggregates are exactly once, as the offsets share their transaction; its changes are not.
//
// Arguments: brokers, input topic, output topic, model folder, Redis URL.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
)

var services = map[string]int{"voice": 0, "video": 4, "music": 8, "games": 12}

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, brokers, input, output, models, url string) error {
	model, err := readModel(models + "/model.txt")
	if err != nil {
		return err
	}
	options, err := redis.ParseURL(url)
	if err != nil {
		return err
	}
	store := redis.NewClient(options)
	kafka, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(brokers, ",")...), kgo.ConsumeTopics(input),
		kgo.DefaultProduceTopic(output))
	if err != nil {
		return err
	}
	for {
		rows, moves := map[string]*redis.MapStringStringCmd{}, store.Pipeline()
		if _, err := store.TxPipelined(ctx, func(tx redis.Pipeliner) error {
			return fold(ctx, tx, output+":", kafka.PollRecords(ctx, 20_000), rows)
		}); err != nil {
			return err
		}
		for user, row := range rows {
			if from, to := row.Val()["segment"], nearest(model, row.Val()); from != to {
				moves.HSet(ctx, output+":"+user, "segment", to)
				kafka.Produce(
					ctx,
					kgo.KeySliceRecord(
						[]byte(user),
						fmt.Appendf(nil, `{"user":%q,"segmentation":"usage","from":%q,"to":%q}`, user, from, to),
					),
					nil,
				)
			}
		}
		if _, err := moves.Exec(ctx); err != nil {
			return err
		}
	}
}

func fold(
	ctx context.Context,
	tx redis.Pipeliner,
	prefix string,
	fetches kgo.Fetches,
	rows map[string]*redis.MapStringStringCmd,
) error {
	offsets := map[string]any{}
	for record := range fetches.RecordsAll() {
		var e struct {
			User                       string `json:"user_id"`
			Service                    string
			Amount, Minutes, Megabytes float64
		}
		if err := json.Unmarshal(record.Value, &e); err != nil {
			return err
		}
		for i, value := range [...]float64{1, e.Amount, e.Minutes, e.Megabytes} {
			tx.HIncrByFloat(ctx, prefix+e.User, strconv.Itoa(services[e.Service]+i), value)
		}
		rows[e.User], offsets[strconv.Itoa(int(record.Partition))] = nil, record.Offset+1
	}
	for user := range rows {
		rows[user] = tx.HGetAll(ctx, prefix+user)
	}
	tx.HSet(ctx, prefix+"offsets", offsets)
	return fetches.Err()
}

func readModel(path string) (model [][]float64, err error) {
	text, err := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		var segment []float64
		if err := json.Unmarshal([]byte("["+strings.Join(strings.Fields(line), ",")+"]"), &segment); err != nil {
			return nil, err
		}
		model = append(model, segment)
	}
	return model, err
}

func nearest(model [][]float64, row map[string]string) (id string) {
	var features [16]float64
	for i := range features {
		features[i], _ = strconv.ParseFloat(row[strconv.Itoa(i)], 64) // an absent one is 0
	}
	least := math.Inf(1)
	for _, segment := range model {
		distance := 0.0
		for i, value := range features {
			distance += (value - segment[i+1]) * (value - segment[i+1])
		}
		if distance < least {
			least, id = distance, "s"+strconv.Itoa(int(segment[0]))
		}
	}
	return id
}
