package admin_test

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/sandbox"
	"shoal/internal/spec"
	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
)

const shop = `
name: shop
shards: 2
sources:
  orders: {user: user, time: at, fields: {amount: number}}
features:
  spend: {op: sum, of: amount}
`

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func ExampleAdmin_PreviewApply() {
	ctx := context.Background()
	servers := must(sandbox.Start())
	defer servers.Close()
	cluster := must(kafka.New(kafka.Config{Brokers: servers.Brokers}))
	defer cluster.Close()
	redis := must(connect.Redis{URL: servers.Redis}.Open(ctx))
	defer redis.Close()
	check(cluster.CreateTopic(ctx, kafka.TopicSpec{Name: "orders", Partitions: 1}))
	operator := pipeline.Open("shop", cluster, redis, zap.NewNop()).Admin

	current := must(spec.Parse("shop.yaml", []byte(shop+`
segmentations:
  value: {features: [spend], k: 5}
  tier: {method: bands, features: [spend], edges: [100]}
`), nil))
	check(operator.Bootstrap(ctx, must(admin.Compile(current)), admin.Accept{}))

	edited := must(spec.Parse("shop.yaml", []byte(shop+`
interval: 10m
segmentations:
  value: {features: [spend], k: 4}
  score: {method: bands, features: [spend], bins: 5}
`), nil))
	for _, change := range must(operator.PreviewApply(ctx, edited)) {
		fmt.Println(change)
	}
	// Output:
	// interval was 1h0m0s, and becomes 10m0s
	// segmentation tier is removed: every user leaves it, and its ids and names end
	// segmentation value: k was 5, and becomes 4
	// segmentation score is added
}
