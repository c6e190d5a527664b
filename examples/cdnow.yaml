# Calm customer segments from CDNOW's purchases (Fader and Hardie), a week at a time:
#   shoal segment cdnow.txt --spec examples/cdnow.yaml --every 7d --from 1997-07-01 --out results
name: cdnow
interval: 7d

sources:
  purchases:
    topic: cdnow
    delimiter: whitespace
    user: customer_id
    time: date
    fields:
      quantity: {type: number, from: number_of_cds}
      amount: {type: number, from: dollar_value}

features:
  recency: {op: days_since_last}
  frequency: {op: count}
  mean_amount: {op: mean, of: amount}
  mean_quantity: {op: mean, of: quantity}
  spend: {op: sum, of: amount}

segmentations:
  value:
    method: kmeans
    features: [recency, frequency, mean_amount, mean_quantity]
    k: 5
    clip: iqr
    scale: minmax
    margin: 0.1 # a customer moves only when another centroid is 10% nearer, squared
    profile: [spend]

report:
  value: spend
