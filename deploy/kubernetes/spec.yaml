name: guests
extends: hotel
sources:
  bookings:
    fields:
      # List each lookup file in kustomization.yaml, which mounts it beside this spec.
      channel: {type: text, optional: true, lookup: channels.csv}
features:
  channel: {op: last, of: channel}
