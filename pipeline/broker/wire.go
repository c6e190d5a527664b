package broker

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxFrame bounds a response. Brokers return a whole first batch, however little was asked for.
	maxFrame = 256 << 20

	// A connection carries one request at a time and is closed after any error, so one id is enough.
	correlationID = 0x53686f61
)

// exchange borrows one of the transport's authenticated connections for a request and its response.
// The transport neither routes it nor answers it from a cache.
type exchange struct {
	key     protocol.ApiKey
	version int16 // the highest that both kafka-go and the broker speak
	run     func(conn io.ReadWriter, version int16) error
}

var _ protocol.RawExchanger = (*exchange)(nil)

func (e *exchange) ApiKey() protocol.ApiKey                 { return e.key }
func (e *exchange) Prepare(version int16)                   { e.version = version }
func (e *exchange) Required(map[protocol.ApiKey]int16) bool { return true }
func (e *exchange) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	return e, e.run(conn, e.version)
}

// talk runs an exchange with one broker. After an error run may still be going,
// so whatever it touches must be abandoned.
func (c *Client) talk(ctx context.Context, address string, timeout time.Duration, key protocol.ApiKey, run func(io.ReadWriter, int16) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := c.transport.RoundTrip(limited, kafka.TCP(address), &exchange{key: key, run: run})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		err = errNoAnswer
	}
	return &linkError{address, err}
}

// call sends one of kafka-go's messages to one broker.
func call[Response protocol.Message](ctx context.Context, c *Client, address string, timeout time.Duration, request protocol.Message) (Response, error) {
	var response protocol.Message
	err := c.talk(ctx, address, timeout, request.ApiKey(), func(conn io.ReadWriter, version int16) (err error) {
		if request.ApiKey() == protocol.Heartbeat {
			version = 0 // in later versions kafka-go reads the throttle time as the error code
		}
		if prepared, ok := request.(protocol.PreparedMessage); ok {
			prepared.Prepare(version)
		}
		response, err = protocol.RoundTrip(conn, version, correlationID, clientID, request)
		return err
	})
	if err != nil {
		var none Response
		return none, err
	}
	return response.(Response), nil
}

var requestFormatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))

// callRaw sends a message in a version that kafka-go lacks. The response points into frame.
func (c *Client) callRaw(ctx context.Context, address string, timeout time.Duration, request kmsg.Request, frame *[]byte) (kmsg.Response, error) {
	encoded := requestFormatter.AppendRequest(nil, request, correlationID)
	response := request.ResponseKind()
	err := c.talk(ctx, address, timeout, protocol.ApiKey(request.Key()), func(conn io.ReadWriter, _ int16) error {
		if _, err := conn.Write(encoded); err != nil {
			return err
		}
		if err := readFrame(conn, frame); err != nil {
			return err
		}
		body := kbin.Reader{Src: *frame}
		if response.IsFlexible() {
			kmsg.SkipTags(&body)
		}
		return response.ReadFrom(body.Src)
	})
	return response, err
}

// readFrame reads what follows a response's size and correlation id.
func readFrame(conn io.Reader, frame *[]byte) error {
	var head [8]byte
	if _, err := io.ReadFull(conn, head[:]); err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(head[:])) - 4
	if id := binary.BigEndian.Uint32(head[4:]); id != correlationID {
		return fmt.Errorf("answered request %d, not the one that was sent", id)
	}
	if size < 0 || size > maxFrame {
		return fmt.Errorf("a response of %d bytes is over the limit of %d", size, maxFrame)
	}
	*frame = slices.Grow((*frame)[:0], int(size))[:size]
	_, err := io.ReadFull(conn, *frame)
	return err
}
