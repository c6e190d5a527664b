# Calling and texting segments from the Copenhagen Networks Study (Sapiezynski et al., 2019).
# Each row concerns two lines, so two sources read each file.
#   shoal segment calls.csv sms.csv --spec examples/copenhagen.yaml --out results
name: copenhagen

sources:
  calls_out:
    topic: calls
    user: caller
    # Times are seconds from the study's start. Any date will do that keeps the 28 days in one month.
    time: {from: timestamp, layout: seconds, since: 2014-03-01}
    fields:
      duration: number # -1 for a missed call
  calls_in:
    topic: calls
    user: callee
    time: {from: timestamp, layout: seconds, since: 2014-03-01}
    fields:
      duration: number
  sms_out:
    topic: sms
    user: sender
    time: {from: timestamp, layout: seconds, since: 2014-03-01}
  sms_in:
    topic: sms
    user: recipient
    time: {from: timestamp, layout: seconds, since: 2014-03-01}

# Monthly means over the months in which the line has any record, as in the telecom preset.
features:
  calls_out: {source: calls_out, op: per_period, window: 6 months, where: duration >= 0}
  calls_in: {source: calls_in, op: per_period, window: 6 months, where: duration >= 0}
  minutes_out: {source: calls_out, op: per_period, of: duration / 60, window: 6 months, where: duration >= 0}
  minutes_in: {source: calls_in, op: per_period, of: duration / 60, window: 6 months, where: duration >= 0}
  missed_calls: {source: calls_in, op: per_period, window: 6 months, where: duration < 0}
  sms_out: {source: sms_out, op: per_period, window: 6 months}
  sms_in: {source: sms_in, op: per_period, window: 6 months}
  minutes: {expr: minutes_out + minutes_in}

# Use runs from none to much with no gaps, so k is a choice, not a finding.
segmentations:
  voice:
    method: kmeans
    features: [calls_out, calls_in, minutes_out, minutes_in]
    scale: bins
    k: 3
    profile: [missed_calls]
  sms:
    method: kmeans
    features: [sms_out, sms_in]
    scale: bins
    k: 3
  overall:
    method: kmeans
    features: [voice, sms]
    k: 4

report:
  value: minutes
