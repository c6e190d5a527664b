# The spec behind expected.json, which bench/reference/expected.py writes. The tests supply
# the users' features directly, so only the names and kinds of the features matter here.
name: reference
sources:
  events: {topic: events, user: user, time: at, fields: {x: number, key: text}}
features:
  spend: {op: sum, of: x}
  orders: {op: sum, of: x}
  recency: {op: sum, of: x}
  rooms: {op: sum, of: x}
  suite: {op: sum, of: x}
  lead: {op: sum, of: x}
  noise: {op: sum, of: x}
  data: {op: sum, of: x}
  country: {op: last, of: key}
  videos: {op: count, by: key}
  genres: {op: count, by: key}
  bought: {op: count, by: key}
  viewed: {op: mean, of: x, by: key}
segmentations:
  value: {features: [spend, orders, recency, rooms, suite, lead, noise], k: 4, clip: iqr, scale: minmax, profile: [data, country]}
  taste: {method: spherical, features: [videos], k: 3, scale: none, profile: [genres]}
  kaiser: {features: [spend, orders, recency, rooms, suite, lead, noise], k: 4, scale: zscore, pca: auto}
  variance: {features: [spend, orders, recency, rooms, suite, lead, noise], k: 4, scale: zscore, pca: 0.9}
  shows: {method: affinity, features: [viewed], neighbours: 2, min_shared: 25}
  minmax: {features: [spend, recency, data], k: 2, scale: minmax}
  zscore: {features: [spend, recency, data], k: 2, scale: zscore}
  robust: {features: [spend, recency, data], k: 2, scale: robust}
  quantile: {features: [spend, recency, data], k: 2, scale: quantile}
  bins: {features: [spend, recency, data], k: 2, scale: bins}
  auto: {features: [spend, recency, data], k: 2}
  none: {features: [spend, recency, data], k: 2, scale: none}
report:
  value: spend
  min_support: 0.08
  cross: [[value, taste]]
  offers: {products: bought, from: [value, taste]}
