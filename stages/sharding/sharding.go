// Package sharding says which shard owns a user.
package sharding

import "encoding/binary"

// Of is the shard that owns a user. It is also the partition that Kafka's Java
// producer would choose for that key, so consumers can join on the changes topic.
func Of(user []byte, shards int) int { return int(Hash(user) % uint32(shards)) }

// Hash is Appleby's MurmurHash2 with Kafka's seed, less the sign bit.
func Hash(key []byte) uint32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(key) > 0 {
		for i, b := range key {
			h ^= uint32(b) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return (h ^ h>>15) & 0x7fffffff
}
