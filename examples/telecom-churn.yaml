# The telecom preset, with each line's chance of staying in use, and whom to make an offer:
#   shoal segment cdrs.jsonl --spec examples/telecom-churn.yaml --out results
extends: telecom

predictions:
  stays:
    chance_of: {op: count, source: cdrs, where: direction == "out"}
    within: 30d
    features: [plan, arpu, days_silent, frequency, active_months]

segmentations:
  retention:
    method: bands
    features: [stays]
    costs: {missed_leaver: 4, needless_offer: 1}
