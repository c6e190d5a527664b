# The ott preset on goflow2's JSON. A flow names no user and no application, so both come from its addresses.
#
#   shoal check --spec examples/goflow2/spec.yaml examples/goflow2/flows.jsonl
name: ott-flows
extends: ott
sources:
  flows:
    topic: flow-messages
    user: "outbound ? src_addr : dst_addr"
    time: time_flow_start_ns
    fields:
      src_addr: ip
      dst_addr: ip
      # Put your subscribers' prefixes in both lines.
      outbound: {expr: 'in_cidr(src_addr, "100.64.0.0/10", "2001:db8:100::/40")'}
      inbound: {expr: 'in_cidr(dst_addr, "100.64.0.0/10", "2001:db8:100::/40")'}
      app:
        expr: "outbound ? dst_addr : src_addr"
        lookup: {file: apps.csv, match: cidr}
        default: other
      sampled_bytes: {type: number, from: bytes}
      sampling_rate: {type: number, default: 0}
      bytes: {expr: "sampled_bytes * max(sampling_rate, 1)"}
      time_flow_end_ns: time
      seconds: {expr: "seconds(time, time_flow_end_ns)"}
    where: outbound or inbound
