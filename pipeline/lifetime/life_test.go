package lifetime

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const pipelineName = "shop"

// patience is the simulated time that one step may take.
const patience = 3 * time.Minute

// life is a story being played.
type life struct {
	ctx        context.Context
	stepNumber int
	folder     string

	servers  *servers
	producer *kgo.Client
	// operator runs the commands, and processes are the service.
	operator  *shoal
	processes []*process

	// spec is the one that should be live, and superseded are those that have been.
	spec       spec
	superseded []spec
	oracle     oracle
	consumer   *consumer
	// everRejected holds the position of each record that must have a dead letter.
	everRejected map[string]bool
	// users and clock are the live generation's at the last quiet point.
	users map[string]user
	clock time.Time
}

func newLife(s story, folder string) *life {
	l := &life{folder: folder, servers: newServers(), spec: s.spec, consumer: newConsumer()}
	l.everRejected = map[string]bool{}
	l.connect()
	return l
}

func (l *life) connect() {
	l.producer = l.servers.kafkaClient()
	l.operator = connect(l.servers)
}

func (l *life) disconnect() {
	l.producer.Close()
	l.operator.close()
}

func (l *life) end() {
	for _, p := range l.processes {
		_ = p.stop() // a story that has got this far with processes running has already failed
	}
	l.disconnect()
	l.servers.close()
	time.Sleep(time.Minute) // for the timers that idle connections leave behind
}

func (l *life) live(steps []step) {
	for i, s := range steps {
		l.stepNumber = i + 1
		l.play(s)
	}
	l.stopAll()
	l.checkFileRun()
}

func (l *life) play(s step) {
	var cancel context.CancelFunc
	l.ctx, cancel = context.WithTimeout(context.Background(), s.pause+patience)
	defer cancel()
	if len(l.processes) == 0 {
		l.publishRates(nil, l.spec.rates)
		l.start(l.spec)
	}
	actions[s.action](l, s)
	l.settle()
}

func (l *life) start(s spec) {
	p, err := startProcess(l.servers, s)
	must(err, "start")
	l.processes = append(l.processes, p)
}

func (l *life) stopAll() {
	processes := l.processes
	l.processes = nil
	var failed error
	for _, p := range processes {
		if err := p.stop(); err != nil {
			failed = err
		}
	}
	must(failed, "keep running")
}

func (l *life) restart(s spec) {
	l.stopAll()
	l.start(s)
}

// settle waits for a quiet point, and checks the promises there.
func (l *life) settle() {
	asked := time.Now()
	l.wait("")
	l.users, l.clock = l.checkGeneration("", l.spec, &l.oracle, asked)
	l.consumer.catchUp(l)
	l.checkConsumer(l.users)
	l.checkDeadLetters()
}

func (l *life) wait(generation string) {
	err := l.operator.wait(l.ctx, generation)
	if err != nil {
		l.stopAll() // a process that has stopped by itself has more to say
	}
	must(err, "wait")
}

// produce dates the records and writes them, each a millisecond after the one before.
func (l *life) produce(client *kgo.Client, records []record) []sent {
	now := time.Now().Truncate(time.Millisecond).Add(time.Millisecond)
	written := make([]sent, len(records))
	batch := make([]*kgo.Record, len(records))
	for i, r := range records {
		if r.fromNow != 0 {
			r.At = now.Add(r.fromNow).UTC()
		}
		r.lookUp(l.spec.rates)
		r.partition %= l.servers.partitions(r.topic)
		batch[i] = &kgo.Record{Topic: r.topic, Partition: int32(r.partition), Value: r.value(), Timestamp: now}
		if r.wrongClock {
			batch[i].Timestamp = r.At
		}
		written[i] = sent{record: r, sentAt: now}
		now = now.Add(time.Millisecond)
	}
	time.Sleep(time.Until(now))
	must(client.ProduceSync(l.ctx, batch...).FirstErr(), "produce")
	for i := range written {
		written[i].offset = batch[i].Offset
	}
	return written
}

func (l *life) send(records []record) {
	l.oracle.log = append(l.oracle.log, l.produce(l.producer, records)...)
}
