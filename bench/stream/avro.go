package main

import (
	_ "embed"
	"encoding/json"
	"time"

	"github.com/hamba/avro/v2"
)

//go:embed usage.avsc
var usageSchemaText string

var usageSchema = avro.MustParse(usageSchemaText)

type usageRecord struct {
	User      string    `json:"user_id" avro:"user_id"`
	At        time.Time `json:"at" avro:"at"`
	Service   string    `json:"service" avro:"service"`
	Amount    float64   `json:"amount" avro:"amount"`
	Minutes   float64   `json:"minutes" avro:"minutes"`
	Megabytes float64   `json:"megabytes" avro:"megabytes"`
	Country   string    `json:"country" avro:"country"`
	Session   string    `json:"session" avro:"session"`
}

// encode turns a generated JSON record into what the workload's topic holds.
func (w *workload) encode(value []byte) ([]byte, error) {
	if w.job != "usage-avro" {
		return value, nil
	}
	var record usageRecord
	if err := json.Unmarshal(value, &record); err != nil {
		return nil, err
	}
	return avro.Marshal(usageSchema, record)
}
