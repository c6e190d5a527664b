groups:
  - name: shoal
    rules:
      - alert: ShoalAbsent
        expr: absent(shoal_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Shoal process is being scraped. A process that cannot keep a promise exits, and its last log line gives the remedy.
      - alert: ShoalPipelineGone
        expr: max by (pipeline) (max_over_time(shoal_up[1d])) unless max by (pipeline) (shoal_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No process serves pipeline {{ $labels.pipeline }}. shoal status gives the cause. If it was retired, this ends within a day.
      - alert: ShoalPipelineStopped
        expr: max by (pipeline) (shoal_stopped) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} has stopped in a process that serves others. The log gives the cause and the remedy.
      - alert: ShoalCannotReadState
        expr: max by (pipeline) (shoal_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} cannot reach Kafka or Redis.
      - alert: ShoalLagging
        expr: max by (pipeline) (shoal_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} is over five minutes behind. Add processes, unless they are retrying.
      - alert: ShoalRejectingNearlyEverything
        expr: max by (pipeline) (shoal_rejecting_topics) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} is rejecting nearly every record of a topic. Run shoal dead-letters.
      - alert: ShoalDeadLetters
        expr: max by (pipeline) (rate(shoal_records_total{outcome="rejected"}[15m])) > 0.01 * max by (pipeline) (rate(shoal_records_total{outcome="used"}[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} is rejecting over 1% of its records. Run shoal dead-letters.
      - alert: ShoalRetrying
        expr: sum by (pipeline) (rate(shoal_retries_total[2m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} keeps retrying a server, as when Redis is full. The log names it.
      - alert: ShoalNotRefitting
        expr: min by (pipeline) (shoal_refit_age_seconds) > 3 * max by (pipeline) (shoal_interval_seconds) + 600 and max by (pipeline) (rate(shoal_events_total[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} has events but has missed three refits.
      - alert: ShoalNoModel
        expr: max by (pipeline, segmentation) (shoal_segments) == 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Segmentation {{ $labels.segmentation }} of {{ $labels.pipeline }} has no model. shoal status says why.
      - alert: ShoalClassifierAlarm
        expr: max by (pipeline, segmentation, kind) (shoal_classifier_alarm) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Classifier {{ $labels.segmentation }} of {{ $labels.pipeline }} has raised a {{ $labels.kind }} alarm. shoal status explains it.
