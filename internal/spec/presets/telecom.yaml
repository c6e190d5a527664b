# Behaviour segments, ARPU bands, RFM scores and offers for mobile lines, from call detail records.
# A record: {"msisdn": "+15550100", "at": "2026-01-05T09:30:00Z", "service": "voice", "plan": "prepaid", "direction": "out", "network": "on_net", "seconds": 95, "charge": 0.05}
name: telecom

sources:
  cdrs:
    topic: cdrs
    user: {from: msisdn}
    time: {from: at}
    fields:
      service: {values: [voice, sms, data, packet, topup]}
      plan: {values: [prepaid, contract], optional: true}
      direction: {values: [in, out], default: out}
      network: {values: [on_net, off_net, pstn, international, other], default: other}
      route: {expr: service + " " + direction + " " + network}
      seconds: {type: number, default: 0}
      bytes: {type: number, default: 0}
      # The kind bought, such as voice_on_net, voice_off_net, voice_international, sms_on_net, sms_off_net or data.
      packet: {type: text, optional: true}
      # Every charge counts as revenue, so put it on a top-up or on the usage that spends it, not on both.
      charge: {type: number, optional: true}
      # A monthly summary row gives the number of calls or messages that it stands for, and may give
      # a range such as 10-20 in place of a charge, which then counts as its midpoint.
      count: {type: number, default: 1}
      charge_range: {type: text, optional: true}
      billed:
        type: number
        expr: 'charge ?? (missing(charge_range) ? 0 : (number(before(charge_range, "-")) + number(after(charge_range, "-"))) / 2)'

# per_period is a monthly mean over the months in which the line has any record, not over all six.
features:
  plan: {op: last, of: plan, window: 6 months}
  arpu: {op: per_period, of: billed, window: 6 months}
  days_silent: {op: days_since_last, window: 6 months}
  recency: {expr: floor(days_silent)} # whole days, so that a line in daily use keeps its score
  frequency: {op: per_period, of: count, window: 6 months}
  active_months: {op: periods_active, window: 6 months}

  calls_out_on_net: {op: per_period, of: count, window: 6 months, where: route == "voice out on_net"}
  calls_out_off_net: {op: per_period, of: count, window: 6 months, where: route == "voice out off_net"}
  calls_out_pstn: {op: per_period, of: count, window: 6 months, where: route == "voice out pstn"}
  calls_out_international: {op: per_period, of: count, window: 6 months, where: route == "voice out international"}
  calls_out_other: {op: per_period, of: count, window: 6 months, where: route == "voice out other"}
  calls_in_on_net: {op: per_period, of: count, window: 6 months, where: route == "voice in on_net"}
  calls_in_off_net: {op: per_period, of: count, window: 6 months, where: route == "voice in off_net"}
  calls_in_pstn: {op: per_period, of: count, window: 6 months, where: route == "voice in pstn"}
  calls_in_international: {op: per_period, of: count, window: 6 months, where: route == "voice in international"}
  calls_in_other: {op: per_period, of: count, window: 6 months, where: route == "voice in other"}

  # Whole seconds and bytes are stored exactly in a few bytes. Minutes and kilobytes are derived.
  seconds_out_on_net: {op: per_period, of: seconds, window: 6 months, where: route == "voice out on_net"}
  seconds_out_off_net: {op: per_period, of: seconds, window: 6 months, where: route == "voice out off_net"}
  seconds_out_pstn: {op: per_period, of: seconds, window: 6 months, where: route == "voice out pstn"}
  seconds_out_international: {op: per_period, of: seconds, window: 6 months, where: route == "voice out international"}
  seconds_out_other: {op: per_period, of: seconds, window: 6 months, where: route == "voice out other"}
  seconds_in_on_net: {op: per_period, of: seconds, window: 6 months, where: route == "voice in on_net"}
  seconds_in_off_net: {op: per_period, of: seconds, window: 6 months, where: route == "voice in off_net"}
  seconds_in_pstn: {op: per_period, of: seconds, window: 6 months, where: route == "voice in pstn"}
  seconds_in_international: {op: per_period, of: seconds, window: 6 months, where: route == "voice in international"}
  seconds_in_other: {op: per_period, of: seconds, window: 6 months, where: route == "voice in other"}
  minutes_out_on_net: {expr: seconds_out_on_net / 60}
  minutes_out_off_net: {expr: seconds_out_off_net / 60}
  minutes_out_pstn: {expr: seconds_out_pstn / 60}
  minutes_out_international: {expr: seconds_out_international / 60}
  minutes_out_other: {expr: seconds_out_other / 60}
  minutes_in_on_net: {expr: seconds_in_on_net / 60}
  minutes_in_off_net: {expr: seconds_in_off_net / 60}
  minutes_in_pstn: {expr: seconds_in_pstn / 60}
  minutes_in_international: {expr: seconds_in_international / 60}
  minutes_in_other: {expr: seconds_in_other / 60}

  sms_out_on_net: {op: per_period, of: count, window: 6 months, where: route == "sms out on_net"}
  sms_out_off_net: {op: per_period, of: count, window: 6 months, where: route == "sms out off_net"}
  sms_out_pstn: {op: per_period, of: count, window: 6 months, where: route == "sms out pstn"}
  sms_out_international: {op: per_period, of: count, window: 6 months, where: route == "sms out international"}
  sms_out_other: {op: per_period, of: count, window: 6 months, where: route == "sms out other"}
  sms_in_on_net: {op: per_period, of: count, window: 6 months, where: route == "sms in on_net"}
  sms_in_off_net: {op: per_period, of: count, window: 6 months, where: route == "sms in off_net"}
  sms_in_pstn: {op: per_period, of: count, window: 6 months, where: route == "sms in pstn"}
  sms_in_international: {op: per_period, of: count, window: 6 months, where: route == "sms in international"}
  sms_in_other: {op: per_period, of: count, window: 6 months, where: route == "sms in other"}

  data_bytes: {op: per_period, of: bytes, window: 6 months, where: service == "data"}
  kilobytes: {expr: data_bytes / 1024}
  data_use: {expr: 'data_bytes > 0 ? "some" : "none"'}

  bought: {op: max, of: 1, by: packet, window: 6 months, where: service == "packet"} # 1 for each kind

# Each service is clustered by itself, for each plan. Usage is heavy-tailed, so it goes into
# equal-frequency bins, with zero in a bin of its own; `scale: zscore` is the alternative.
segmentations:
  voice:
    method: kmeans
    split_by: plan
    features: [
      calls_out_on_net, calls_out_off_net, calls_out_pstn, calls_out_international, calls_out_other,
      calls_in_on_net, calls_in_off_net, calls_in_pstn, calls_in_international, calls_in_other,
      minutes_out_on_net, minutes_out_off_net, minutes_out_pstn, minutes_out_international, minutes_out_other,
      minutes_in_on_net, minutes_in_off_net, minutes_in_pstn, minutes_in_international, minutes_in_other,
    ]
    min_usage: 0.1 # leave out, and report, a field that under 10% of a plan's lines use
    scale: bins
    pca: 0.9 # the share of the variance to keep; auto keeps the eigenvalues of at least 1
    k: auto
    profile: [arpu]
  sms:
    method: kmeans
    split_by: plan
    features: [
      sms_out_on_net, sms_out_off_net, sms_out_pstn, sms_out_international, sms_out_other,
      sms_in_on_net, sms_in_off_net, sms_in_pstn, sms_in_international, sms_in_other,
    ]
    min_usage: 0.1
    scale: bins
    pca: 0.9
    k: auto
    profile: [arpu]
  data:
    method: kmeans
    split_by: plan
    features: [kilobytes, data_use]
    scale: auto # z-scores of the log: equal-frequency bins of one field would only return its quantiles
    k: auto
    profile: [arpu]
  packets:
    method: kmeans
    split_by: plan
    features: [bought]
    scale: none
    k: auto
    profile: [arpu]
  # A line's behaviour is those four segments. To cluster them into one, add:
  # overall: {method: kmeans, split_by: plan, features: [voice, sms, data, packets]}
  arpu:
    method: bands
    features: [arpu]
    bins: 5 # fifths of the lines; for fixed amounts, write `edges: [5, 10, 20, 40]` instead
    names: [very low, low, medium, high, very high]
  rfm:
    method: bands
    features: [recency, frequency, arpu]
    bins: 5
    reverse: [recency]

report:
  value: arpu
  cross: [[voice, sms], [voice, data], [voice, packets], [voice, arpu], [data, arpu]]
  # Rules from a line's segments, alone and combined, to the packets that such lines buy.
  offers:
    products: bought
    from: [voice, sms, data, arpu]
