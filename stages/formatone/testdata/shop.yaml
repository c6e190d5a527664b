name: shop
timezone: America/Bogota
sources:
  orders:
    topic: orders
    user: user
    time: at
    id: {from: id, optional: true}
    updated: {from: updated, optional: true}
    fields:
      amount: {type: number, optional: true}
      channel: {type: text, optional: true}
      tags: {type: text, optional: true, split: "|"}
      status: {type: text, default: ok}
    where: status != "cancelled"
segmentations:
  all: {method: kmeans, features: [orders], k: 2}
features:
  orders: {op: count}
  priced: {op: count, of: amount}
  spend: {op: sum, of: amount}
  web_spend: {op: sum, of: amount, where: channel == "web", window: 2 months}
  mean: {op: mean, of: amount}
  least: {op: min, of: amount}
  most: {op: max, of: amount, window: 2 weeks}
  first_amount: {op: first, of: amount}
  last_channel: {op: last, of: channel, window: 3 months}
  tenure: {op: days_since_first}
  recency: {op: days_since_last}
  days_active: {op: periods_active, window: 40 days}
  monthly: {op: per_period, of: amount, where: channel == "web", window: 6 months}
  heat: {op: count, half_life: 10d}
  warm_mean: {op: mean, of: amount, half_life: 10d}
  by_tag: {op: sum, of: amount, by: tags, window: 3 months}
  tag_count: {op: count, by: tags, window: 3 months}
  share: {expr: tag_mean / basket}
  tag_mean: {expr: by_tag / tag_count}
  basket: {expr: spend / orders}
  nothing: {expr: (spend - spend) / (orders - orders)}
