# Consumption classes for a network's subscribers, from their traffic flows.
# A flow: {"user_id": "sub-1", "started_at": "2026-01-05T20:15:00Z", "app": "YouTube", "bytes": 81200000, "seconds": 240}
# A label: {"user_id": "sub-1", "at": "2026-01-06T00:00:00Z", "label": "high"}
name: ott
interval: 1h # how often the classifier is retrained

sources:
  flows:
    topic: flows
    user: {from: user_id}
    time: {from: started_at}
    fields:
      app: text
      bytes: number
      seconds: number
  labels:
    topic: ott-labels
    user: {from: user_id}
    time: {from: at}
    fields:
      label: {values: [low, medium, high]}

features:
  seconds_by_app: {source: flows, op: sum, of: seconds, by: app, window: 30 days}
  bytes_by_app: {source: flows, op: sum, of: bytes, by: app, window: 30 days}
  speed_by_app: {expr: bytes_by_app / seconds_by_app}
  total_seconds: {source: flows, op: sum, of: seconds, window: 30 days}
  total_bytes: {source: flows, op: sum, of: bytes, window: 30 days}
  label: {source: labels, op: last, of: label}

segmentations:
  usage:
    method: kmeans
    features: [seconds_by_app, bytes_by_app, total_seconds, total_bytes]
    k: 3
  consumption:
    method: classifier
    features: [seconds_by_app, bytes_by_app, speed_by_app, total_seconds, total_bytes]
    label: label
    classes: [low, medium, high]
    # Until there are labels, the classes are the usage segments in order of their bytes.
    start_from: usage
    order_by: total_bytes
    learner: auto # or tree, knn, part, svm, boosting
    bags: 10
    costs: auto # or the cost of missing each class, such as {low: 1, medium: 10, high: 10}

report:
  value: total_bytes
