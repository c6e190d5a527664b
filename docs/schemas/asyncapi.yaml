asyncapi: 3.0.0
info:
  title: Shoal
  version: "1"
  description: The Kafka topics that a Shoal pipeline writes for others to read.
defaultContentType: application/json

channels:
  changes:
    address: shoal.{name}.changes
    description: Keyed by user, and compacted. For each user, keep the record with the highest version.
    parameters:
      name: {$ref: "#/components/parameters/name"}
    messages:
      change:
        summary: A user entered, left or changed a segment.
        headers: {$ref: ./change-headers.json}
        payload: {$ref: ./change.json}
      tombstone:
        summary: Shoal no longer holds anything about the user. The record has no value.
        headers: {$ref: ./change-headers.json}
        payload: {type: "null"}
  models:
    address: shoal.{name}.models
    description: Keyed by SEGMENTATION/ID, and compacted. A segment is announced before any change cites it.
    parameters:
      name: {$ref: "#/components/parameters/name"}
    messages:
      announcement:
        payload: {$ref: ./announcement.json}
  deadLetters:
    address: shoal.{name}.dead-letters
    description: Source records that cannot be used, with their original key, value and headers.
    parameters:
      name: {$ref: "#/components/parameters/name"}
    messages:
      deadLetter:
        contentType: application/octet-stream
        headers: {$ref: ./dead-letter-headers.json}

operations:
  publishChanges: {action: send, channel: {$ref: "#/channels/changes"}}
  announceSegments: {action: send, channel: {$ref: "#/channels/models"}}
  rejectRecords: {action: send, channel: {$ref: "#/channels/deadLetters"}}

components:
  parameters:
    name:
      description: The name in the pipeline's spec.
