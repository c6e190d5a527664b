// Command consumer keeps every user's segments from a pipeline's changes topic, and prints each update.
//
//	go run ./examples/consumer localhost:9092 hotel
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// user is the latest that is known of one user. A tombstone leaves the version, so that
// an older record that arrives after it cannot bring the user back.
type user struct {
	Version  int64             `json:"version"`
	Segments map[string]string `json:"segments"`
}

type users map[string]user

// apply reports whether a record is news. Repeats and late records are not.
func (all users) apply(record *kgo.Record) (news bool, err error) {
	var latest user
	if record.Value != nil {
		err = json.Unmarshal(record.Value, &latest)
	}
	for _, header := range record.Headers {
		if header.Key == "version" && record.Value == nil {
			latest.Version, err = strconv.ParseInt(string(header.Value), 10, 64)
		}
	}
	if err != nil || latest.Version <= all[string(record.Key)].Version {
		return false, err
	}
	all[string(record.Key)] = latest
	return true, nil
}

// follow reads the topic from its start, which gives every user's segments, until ctx ends.
func follow(ctx context.Context, brokers []string, pipeline string, out io.Writer) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumeTopics("shoal."+pipeline+".changes"))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Ping(ctx); err != nil {
		return err
	}
	all := users{}
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil
		} else if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			switch news, err := all.apply(record); {
			case err != nil:
				return err
			case news && record.Value == nil:
				fmt.Fprintf(out, "%s is gone\n", record.Key)
			case news:
				fmt.Fprintf(out, "%s is in %v\n", record.Key, all[string(record.Key)].Segments)
			}
		}
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: consumer HOST:PORT,… PIPELINE")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := follow(ctx, strings.Split(os.Args[1], ","), os.Args[2], os.Stdout); err != nil {
		log.Fatal(err)
	}
}
