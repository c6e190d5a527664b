# The job that peers.py also does.
name: usage

sources:
  cdrs:
    user: msisdn
    time: at
    fields:
      service: text
      seconds: {type: number, default: 0}
      bytes: {type: number, default: 0}
      charge: number

features:
  records: {op: count}
  spend: {op: sum, of: charge}
  mean_charge: {op: mean, of: charge}
  recency: {op: days_since_last}
  calls: {op: count, where: service == "voice"}
  texts: {op: count, where: service == "sms"}
  call_seconds: {op: sum, of: seconds}
  data_bytes: {op: sum, of: bytes}

segmentations:
  usage:
    method: kmeans
    features: [records, spend, mean_charge, recency, calls, texts, call_seconds, data_bytes]
    scale: zscore
    k: 8
