name: predictions
sources:
  events: {topic: events, user: user, time: at, fields: {amount: number}}
features:
  recency: {op: days_since_last}
  frequency: {op: count}
  spend: {op: sum, of: amount}
  mean_amount: {op: mean, of: amount}
predictions:
  returns: {chance_of: {op: count}, within: 90d}
  next_spend: {expected: {op: sum, of: amount}, within: 90d}
