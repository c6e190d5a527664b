package kafka_test

import (
	"fmt"

	"shoal/pipeline/kafka"
)

func ExamplePacker() {
	var packer kafka.Packer
	packer.Add(&kafka.Message{Key: []byte("ana"), Value: []byte("s2")})
	packer.Add(&kafka.Message{Key: []byte("ben")})
	messages, err := packer.Finish().Messages()
	for _, message := range messages {
		fmt.Printf("%s %q tombstone=%v\n", message.Key, message.Value, message.Value == nil)
	}
	fmt.Println(err)
	// Output:
	// ana "s2" tombstone=false
	// ben "" tombstone=true
	// <nil>
}
