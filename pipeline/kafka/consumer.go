package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (c *Client) newConsumer(from map[Partition]int64, o ReadOptions, memory *fetchMemory) (*kgo.Client, error) {
	offsets := map[string]map[int32]kgo.Offset{}
	for p, offset := range from {
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = map[int32]kgo.Offset{}
		}
		offsets[p.Topic][int32(p.Index)] = kgo.NewOffset().At(offset).WithEpoch(o.Epochs[p] - 1)
	}
	wait := 5 * time.Second
	if len(from) > 1 {
		wait /= 10 // a long poll could keep a partition waiting that is not part of it yet
	}
	// Fetch sessions are off because brokers keep only 1,000, and each shard has a Reader.
	return c.newFranz(kgo.FetchMaxWait(wait), kgo.DisableFetchSessions(),
		kgo.ConsumePartitions(offsets), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.KeepRetryableFetchErrors(),
		kgo.FetchMaxBytes(int32(o.MaxBytes)), kgo.FetchMaxPartitionBytes(int32(o.MaxBytes)), kgo.Rack(c.config.Rack),
		kgo.WithPools(memory), kgo.WithDecompressor(memory),
		kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := c.dial(ctx, network, address)
			if err != nil || o.Due == nil {
				return conn, err
			}
			return &pacedConn{Conn: conn, options: o}, nil
		}))
}

// pacedConn holds a fetch request back until it is due. franz-go fetches again as soon as it is polled,
// so pacing the polls would deliver records that are a whole rest old.
type pacedConn struct {
	net.Conn
	options      ReadOptions
	read, readAt atomic.Int64 // the bytes of the last response, and when it came in Unix nanoseconds
}

func (c *pacedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	c.readAt.Store(time.Now().UnixNano())
	return n, err
}

func (c *pacedConn) Write(request []byte) (int, error) {
	o := &c.options
	caughtUp := c.read.Swap(0) < int64(o.MaxBytes/2)
	if caughtUp && len(request) >= 6 && kmsg.Key(binary.BigEndian.Uint16(request[4:])) == kmsg.Fetch {
		time.Sleep(time.Until(o.Due(time.Unix(0, c.readAt.Load()))))
	}
	return c.Conn.Write(request)
}

// inflationLimit is how many times ReadOptions.MaxBytes a poll may decompress. The rest is fetched again.
const inflationLimit = 16

var (
	errInflated  = errors.New("no room to decompress another batch")
	decompressor = kgo.DefaultDecompressor()
	recordSlabs  [bits.UintSize]sync.Pool // by the logarithm of their capacity
)

// fetchMemory is franz-go's decompressor and record pool. Without the pool, BenchmarkRead takes about 15% more CPU.
type fetchMemory struct {
	budget   int64
	inflated atomic.Int64
}

func (m *fetchMemory) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if m.inflated.Load() > m.budget {
		return nil, errInflated
	}
	records, err := decompressor.Decompress(compressed, codec)
	m.inflated.Add(int64(len(records)))
	return records, err
}

func (*fetchMemory) GetRecords(n int) []kgo.Record {
	class := bits.Len(uint(max(n, 1) - 1))
	if slab, ok := recordSlabs[class].Get().(*[]kgo.Record); ok {
		return *slab
	}
	return make([]kgo.Record, 1<<class)
}

func (*fetchMemory) PutRecords(slab []kgo.Record) {
	recordSlabs[bits.Len(uint(cap(slab)))-1].Put(&slab)
}
