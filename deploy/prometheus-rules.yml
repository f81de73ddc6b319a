# Alert rules for a scrape job named "partwise", with each server as a target.
# Every server gives the same gauges, hence max. Each counts its own work, hence sum.
groups:
  - name: partwise
    rules:
      - alert: PartwiseDown
        expr: absent(up{job="partwise"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No Partwise server answers.

      - alert: PartwiseServerDown
        expr: up{job="partwise"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The server {{ $labels.instance }} does not answer."

      - alert: PartwisePartitionsOverdue
        expr: max by (dag) (partwise_partitions_overdue) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.dag }} has overdue partitions: {{ $value }}."

      - alert: PartwiseRunFailed
        expr: sum by (dag) (increase(partwise_runs_total{state="failed"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A run of {{ $labels.dag }} failed."

      - alert: PartwisePartitionsStale
        expr: max by (dag) (partwise_partitions_stale) > 0
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.dag }} has had stale partitions for two hours."

      - alert: PartwiseWatcherFailing
        expr: max by (asset) (partwise_watchers_failing) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A watcher of {{ $labels.asset }} is failing."

      - alert: PartwiseDefinitionsNotLoaded
        expr: max(partwise_definition_errors) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A definition file does not load.

      - alert: PartwiseEventsRefused
        expr: sum by (status) (increase(partwise_ingest_refusals_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Events were refused with status {{ $labels.status }}."
