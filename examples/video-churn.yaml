# The video preset, with each viewer's chance of starting another video within 30 days:
#   shoal segment starts.jsonl --spec examples/video-churn.yaml --out results
extends: video

predictions:
  watches_again: {chance_of: {op: count}, within: 30d}

segmentations:
  churn_risk:
    method: bands
    features: [watches_again]
    edges: [0.3, 0.7]
    names: [high, medium, low]
