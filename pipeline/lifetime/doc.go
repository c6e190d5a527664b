// Package lifetime holds the test that keeps the promises of docs/architecture.md through a pipeline's ordinary life.
//
// A seed gives a spec and a story: months of untidy records, with operators at work between them. The story is played
// on the real service and its real clients, against Kafka and Redis in memory and on a simulated clock. At each quiet
// point the results are compared with an oracle, which keeps every record in a list and works each feature out from
// scratch. Only shoal_test.go imports any of Shoal, so the oracle cannot share a mistake with it.
package lifetime
