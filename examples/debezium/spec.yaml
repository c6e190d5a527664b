# The hotel preset on a table's change events. An update amends its booking, and a delete removes it.
# A delete must carry the guest's id: in PostgreSQL, ALTER TABLE bookings REPLICA IDENTITY FULL.
#
#   shoal check --spec examples/debezium/spec.yaml examples/debezium/changes.jsonl
name: hotel-cdc
extends: hotel
sources:
  bookings:
    topic: pms.public.bookings
    envelope: debezium
    # format: avro, with --schema-registry, if the connector uses the Avro converter
    id: {from: id, optional: false}
    updated: null # a row's changes are in order on one partition
    fields:
      revenue: {scale: 2} # NUMERIC(10,2) arrives in base64; needed only when schemas.enable is false
