rule_files: [alerts.yml]
tests:
  - name: a renamed field pages once, however many processes report it
    interval: 1m
    input_series:
      - {series: 'shoal_rejecting_topics{pipeline="shop", instance="a"}', values: 0 0 1 1 1 0}
      - {series: 'shoal_rejecting_topics{pipeline="shop", instance="b"}', values: 0 0 1 1 1 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: ShoalRejectingNearlyEverything}
      - eval_time: 4m
        alertname: ShoalRejectingNearlyEverything
        exp_alerts:
          - exp_labels: {pipeline: shop, severity: critical}
            exp_annotations: {summary: Pipeline shop is rejecting nearly every record of a topic. Run shoal dead-letters.}
      - {eval_time: 5m, alertname: ShoalRejectingNearlyEverything}
  - name: an old refit matters only while events arrive
    interval: 1m
    input_series:
      - {series: 'shoal_refit_age_seconds{pipeline="quiet"}', values: 20000+60x40}
      - {series: 'shoal_interval_seconds{pipeline="quiet"}', values: 3600x40}
      - {series: 'shoal_events_total{pipeline="quiet"}', values: 5x40}
      - {series: 'shoal_refit_age_seconds{pipeline="busy"}', values: 20000+60x40}
      - {series: 'shoal_interval_seconds{pipeline="busy"}', values: 3600x40}
      - {series: 'shoal_events_total{pipeline="busy"}', values: 5+100x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: ShoalNotRefitting
        exp_alerts:
          - exp_labels: {pipeline: busy, severity: warning}
            exp_annotations: {summary: Pipeline busy has events but has missed three refits.}
  - name: each pipeline that stops has its own alert, while others run
    interval: 1m
    input_series:
      - {series: 'shoal_up{pipeline="well"}', values: 1x30}
      - {series: 'shoal_stopped{pipeline="well"}', values: 0x30}
      - {series: 'shoal_up{pipeline="exited"}', values: 1 1 stale}
      - {series: 'shoal_up{pipeline="failed"}', values: 1x30}
      - {series: 'shoal_stopped{pipeline="failed"}', values: 0 1x29}
    alert_rule_test:
      - {eval_time: 10m, alertname: ShoalAbsent}
      - eval_time: 10m
        alertname: ShoalPipelineGone
        exp_alerts:
          - exp_labels: {pipeline: exited, severity: critical}
            exp_annotations:
              summary: No process serves pipeline exited. shoal status gives the cause. If it was retired, this ends within a day.
      - eval_time: 10m
        alertname: ShoalPipelineStopped
        exp_alerts:
          - exp_labels: {pipeline: failed, severity: critical}
            exp_annotations:
              summary: Pipeline failed has stopped in a process that serves others. The log gives the cause and the remedy.
