package lifetime

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// rates is a lookup's table, which gives each order a number by its shop. A shop that it lacks has the rate 0.
type rates map[string]string

// badRate is an entry that rejects the shop's orders.
const badRate = "tbd"

const ratesTopic = "rates"

// Where a spec's rates come from, if it has any.
const (
	ratesInSpec  = "spec"
	ratesOnTopic = "topic"
)

func randomRates(random *rand.Rand) rates {
	table := rates{"s1": fmt.Sprint(1 + random.IntN(99))}
	for _, shop := range []string{"s0", "s2", "s3"} {
		if rate := pick(random, "", badRate, "2", fmt.Sprint(random.IntN(99))); rate != "" {
			table[shop] = rate
		}
	}
	return table
}

// rateField is what the lookup adds to the fields of an order.
func (s spec) rateField() string {
	const field = ", rate: {type: number, from: shop, default: 0, lookup: {%s: %s}}"
	switch s.ratesFrom {
	case ratesInSpec:
		table, _ := json.Marshal(s.rates) // it has only texts
		return fmt.Sprintf(field, "table", table)
	case ratesOnTopic:
		return fmt.Sprintf(field, "topic", ratesTopic)
	}
	return ""
}

func (r *record) lookUp(table rates) {
	if r.topic == orders {
		r.rate = table[r.Shop]
	}
}

func (r record) rateAsNumber() float64 {
	rate, _ := strconv.ParseFloat(r.rate, 64) // no entry gives 0
	return rate
}

// withRates is the oracle of a generation that reads the whole history with one table.
func (o oracle) withRates(table rates) oracle {
	o.log = slices.Clone(o.log)
	for i := range o.log {
		o.log[i].lookUp(table)
	}
	return o.replayed()
}

// replayed is the oracle of a new generation, which accepts the retried records as it comes to them.
func (o oracle) replayed() oracle {
	o.log = slices.Clone(o.log)
	for i := range o.log {
		o.log[i].retried = false
	}
	return o
}

// retry gives the rejected records the table's entries, and returns how many that lets in.
func (o *oracle) retry(table rates) (letIn int64) {
	for i, r := range o.log {
		again := r
		again.lookUp(table)
		if r.verdict() == rejected && again.verdict() != rejected {
			again.retried = true
			o.log[i] = again
			letIn++
		}
	}
	return letIn
}

// publishRates writes to the lookup's topic what makes one table of another.
func (l *life) publishRates(before, after rates) {
	var records []*kgo.Record
	for _, shop := range slices.Sorted(maps.Keys(before)) {
		if after[shop] == "" {
			records = append(records, &kgo.Record{Topic: ratesTopic, Key: []byte(shop)})
		}
	}
	for _, shop := range slices.Sorted(maps.Keys(after)) {
		records = append(records, &kgo.Record{Topic: ratesTopic, Key: []byte(shop), Value: []byte(after[shop])})
	}
	must(l.producer.ProduceSync(l.ctx, records...).FirstErr(), "publish the rates")
}

// changeRates follows a quiet point, so the new table applies to exactly the records that are sent after it.
func (l *life) changeRates(s step) {
	next := l.spec
	next.rates = s.rates
	switch l.spec.ratesFrom {
	case ratesOnTopic:
		l.publishRates(l.spec.rates, next.rates)
		l.spec = next
	case ratesInSpec:
		l.takeUp(next, s.either)
	}
	l.send(s.records)
}

// retryDeadLetters changes the rates, and retries twice. The second time must add nothing.
func (l *life) retryDeadLetters(s step) {
	l.changeRates(s)
	l.settle()
	for range 2 {
		want := l.oracle.retry(l.spec.rates)
		if got := l.operator.retry(l.ctx, l.spec); got != want {
			fail("promise 9", "the retry accepted %d records, want %d", got, want)
		}
	}
	if s.either {
		l.forget(step{user: s.user})
	}
}
