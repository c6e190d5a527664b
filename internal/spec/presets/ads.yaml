# Which shows are alike, judged by how the same ads fare on them.
# A record: {"ad_id": "ad-7", "at": "2026-01-05T20:15:00Z", "show": "Evening News", "percent_viewed": 82.5}
# To find alike ads instead, swap the two: --map user=show --map show=ad_id
name: ads

sources:
  views:
    topic: ad-views
    user: {from: ad_id}
    time: {from: at}
    fields:
      show: text
      percent_viewed: number

features:
  viewed: {op: mean, of: percent_viewed, by: show}
  mean_viewed: {op: mean, of: percent_viewed}
  views: {op: count}

segmentations:
  # The distance between two shows is the mean absolute difference over the ads that ran on both.
  # A show's segment is its set of neighbours, so a change is published when they change.
  shows:
    method: affinity
    features: [viewed]
    neighbours: 5
    # A pair is kept only if it shares this many ads and its signed differences are steady. The limit on
    # their standard deviation comes from the data; to fix it, write `max_deviation: 10`.
    min_shared: 5

report:
  value: views
