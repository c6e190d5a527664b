package broker

import "github.com/klauspost/compress/snappy/xerial"

// Packed is one batch's messages as Kafka stores them, compressed with Snappy in the framing of Java's client.
type Packed struct {
	Count int
	Data  []byte
}

// Packer makes a Packed. The zero Packer is empty.
type Packer struct {
	records, compressed []byte
	count               int
}

// Add copies in a message.
func (p *Packer) Add(m *Message) { p.records, p.count = m.appendRecord(p.records, p.count), p.count+1 }

// Size is the number of bytes so far, before compression.
func (p *Packer) Size() int { return len(p.records) }

// Finish empties the Packer. What it returns is valid until the next Finish.
func (p *Packer) Finish() Packed {
	p.compressed = xerial.Encode(p.compressed[:0], p.records)
	packed := Packed{p.count, p.compressed}
	p.records, p.count = p.records[:0], 0
	return packed
}
