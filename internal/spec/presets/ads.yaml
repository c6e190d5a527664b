name: ads
sources:
  views: {topic: ad-views, user: ad_id, time: at, fields: {show: text, percent_viewed: number}}
features:
  viewed: {op: mean, of: percent_viewed, by: show}
segmentations:
  shows: {method: affinity, features: [viewed]}
