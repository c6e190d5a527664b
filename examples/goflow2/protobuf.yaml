# The same pipeline on goflow2's -format=bin, which puts each message's length before it.
extends: spec.yaml
sources:
  flows:
    format: protobuf
    schema: flow.proto
    length_prefixed: true
