# The hotel preset, with each guest's chance of booking again within half a year, and the revenue to expect:
#   shoal segment bookings.jsonl --spec examples/hotel-value.yaml --out results
extends: hotel

predictions:
  books_again: {chance_of: {op: count}, within: 180d}
  next_revenue: {expected: {op: sum, of: revenue}, within: 180d}

segmentations:
  future_value:
    method: bands
    features: [next_revenue]
    bins: 3
    names: [low, medium, high]
