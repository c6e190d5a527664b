# The telecom preset on one wide row for each line and month, as billing systems export it:
#
#   msisdn,month,plan,revenue,events,calls_out_on_net,seconds_out_on_net,sms_out_on_net,…,data_bytes,packets
#   +15550100,2026-01,prepaid,12.40,87,31,5120,14,…,734003200,data|sms_on_net
#
#   shoal segment months.csv --spec examples/telecom-monthly.yaml --out results
#
# Give a field `from: COLUMN` where your column has another name. A column that you lack counts as 0.
name: telecom-monthly
extends: telecom

sources:
  cdrs:
    topic: line-months
    time: {from: month} # such as 2026-01; for 202601, add `layout: YYYYMM`
    id: {expr: text(time)} # a month that is billed again replaces the first
    fields:
      billed: {type: number, from: revenue}
      count: {from: events} # calls, messages, sessions and purchases, for RFM's frequency
      bytes: {from: data_bytes}
      packet: {from: packets, split: "|"}
      calls_out_on_net: {type: number, default: 0}
      calls_out_off_net: {type: number, default: 0}
      calls_out_pstn: {type: number, default: 0}
      calls_out_international: {type: number, default: 0}
      calls_out_other: {type: number, default: 0}
      calls_in_on_net: {type: number, default: 0}
      calls_in_off_net: {type: number, default: 0}
      calls_in_pstn: {type: number, default: 0}
      calls_in_international: {type: number, default: 0}
      calls_in_other: {type: number, default: 0}
      seconds_out_on_net: {type: number, default: 0}
      seconds_out_off_net: {type: number, default: 0}
      seconds_out_pstn: {type: number, default: 0}
      seconds_out_international: {type: number, default: 0}
      seconds_out_other: {type: number, default: 0}
      seconds_in_on_net: {type: number, default: 0}
      seconds_in_off_net: {type: number, default: 0}
      seconds_in_pstn: {type: number, default: 0}
      seconds_in_international: {type: number, default: 0}
      seconds_in_other: {type: number, default: 0}
      sms_out_on_net: {type: number, default: 0}
      sms_out_off_net: {type: number, default: 0}
      sms_out_pstn: {type: number, default: 0}
      sms_out_international: {type: number, default: 0}
      sms_out_other: {type: number, default: 0}
      sms_in_on_net: {type: number, default: 0}
      sms_in_off_net: {type: number, default: 0}
      sms_in_pstn: {type: number, default: 0}
      sms_in_international: {type: number, default: 0}
      sms_in_other: {type: number, default: 0}
      # These describe one call or message, so a month has none.
      service: null
      direction: null
      network: null
      route: null
      seconds: null
      charge: null
      charge_range: null

# Each feature reads its own column, in place of picking out its own records.
features:
  calls_out_on_net: {of: calls_out_on_net, where: null}
  calls_out_off_net: {of: calls_out_off_net, where: null}
  calls_out_pstn: {of: calls_out_pstn, where: null}
  calls_out_international: {of: calls_out_international, where: null}
  calls_out_other: {of: calls_out_other, where: null}
  calls_in_on_net: {of: calls_in_on_net, where: null}
  calls_in_off_net: {of: calls_in_off_net, where: null}
  calls_in_pstn: {of: calls_in_pstn, where: null}
  calls_in_international: {of: calls_in_international, where: null}
  calls_in_other: {of: calls_in_other, where: null}
  seconds_out_on_net: {of: seconds_out_on_net, where: null}
  seconds_out_off_net: {of: seconds_out_off_net, where: null}
  seconds_out_pstn: {of: seconds_out_pstn, where: null}
  seconds_out_international: {of: seconds_out_international, where: null}
  seconds_out_other: {of: seconds_out_other, where: null}
  seconds_in_on_net: {of: seconds_in_on_net, where: null}
  seconds_in_off_net: {of: seconds_in_off_net, where: null}
  seconds_in_pstn: {of: seconds_in_pstn, where: null}
  seconds_in_international: {of: seconds_in_international, where: null}
  seconds_in_other: {of: seconds_in_other, where: null}
  sms_out_on_net: {of: sms_out_on_net, where: null}
  sms_out_off_net: {of: sms_out_off_net, where: null}
  sms_out_pstn: {of: sms_out_pstn, where: null}
  sms_out_international: {of: sms_out_international, where: null}
  sms_out_other: {of: sms_out_other, where: null}
  sms_in_on_net: {of: sms_in_on_net, where: null}
  sms_in_off_net: {of: sms_in_off_net, where: null}
  sms_in_pstn: {of: sms_in_pstn, where: null}
  sms_in_international: {of: sms_in_international, where: null}
  sms_in_other: {of: sms_in_other, where: null}
  data_bytes: {where: null}
  bought: {where: null}
