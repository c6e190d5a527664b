# RFM groups and value segments for a shop's customers, from whole orders or from their line items.
# An order:    {"customer_id": "c-17", "ordered_at": "2026-01-05T09:30:00Z", "amount": 84.50}
# A line item: {"customer_id": "c-17", "ordered_at": "2026-01-05T09:30:00Z", "order_id": "o-3", "quantity": 2, "unit_price": 9.95}
name: retail

sources:
  orders:
    topic: orders
    user: {from: customer_id}
    time: {from: ordered_at}
    fields:
      # Records with one order_id are the lines of one order. A record with none is an order by itself.
      order_id: {type: text, optional: true}
      # A record gives its amount, or else a unit_price and, unless that is 1, a quantity.
      amount: {type: number, optional: true}
      quantity: {type: number, optional: true}
      unit_price: {type: number, optional: true}
      type: {type: text, optional: true}
      category: {type: text, optional: true}
      value: {type: number, expr: "amount ?? ((quantity ?? 1) * unit_price)"}
      returned: {type: bool, expr: 'value < 0 or quantity < 0 or lower(trim(type)) in ["return", "refund"]'}

features:
  # A return lowers what a customer has spent, but is neither an order nor a visit.
  recency: {op: days_since_last, where: not returned, title: time since the last order}
  numbered_orders: {op: distinct, of: order_id, where: not returned}
  other_orders: {op: count, where: not returned and missing(order_id)}
  bought: {op: sum, of: value, where: not returned}
  refunded: {op: sum, of: abs(value), where: returned}
  tenure: {op: days_since_first, where: not returned}
  categories: {op: sum, of: value, by: category, where: not returned}
  orders: {expr: numbered_orders + other_orders}
  spend: {expr: bought - refunded}
  order_value: {expr: bought / orders}
  return_rate: {expr: refunded / bought}

predictions:
  returns: {chance_of: {op: count, where: not returned}, within: 90d} # the chance of another purchase
  next_spend: {expected: {op: sum, of: "returned ? -abs(value) : value"}, within: 90d}

segmentations:
  # Each customer scores from 1 to 5 in each feature, by fifths of the customers. 5 is best.
  score:
    method: bands
    features: [recency, orders, spend]
    bins: 5
    reverse: [recency]
  rfm:
    method: bands
    rules:
      champions: {when: score.recency >= 4 and score.orders + score.spend >= 8}
      loyal: {when: score.recency >= 3 and score.orders + score.spend >= 7}
      new customers: {when: score.recency == 5 and score.orders == 1}
      promising: {when: score.recency == 4 and score.orders == 1}
      potential loyalists: {when: score.recency >= 4}
      need attention: {when: score.recency == 3 and score.orders + score.spend >= 5}
      about to sleep: {when: score.recency == 3}
      cannot lose: {when: score.recency == 1 and score.orders + score.spend >= 8}
      at risk: {when: score.recency <= 2 and score.orders + score.spend >= 6}
      hibernating: {when: score.recency == 2}
      lost: {when: score.recency == 1}
    profile: [recency, orders, spend]
  value:
    method: kmeans
    features: [recency, orders, order_value]
    k: auto
    profile: [return_rate, tenure, categories]
  churn_risk:
    method: bands
    features: [returns]
    edges: [0.1, 0.5]
    names: [high, medium, low]
    profile: [next_spend, recency, orders]

report:
  value: spend
