rule_files: [../../deploy/prometheus-rules.yml]
tests:
  - name: two healthy servers raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="partwise", instance="a"}', values: 1x30}
      - {series: 'up{job="partwise", instance="b"}', values: 1x30}
      - {series: 'partwise_runs_total{dag="hourly", state="failed", instance="a"}', values: 0x30}
      - {series: 'partwise_runs_total{dag="hourly", state="success", instance="a"}', values: 0+1x30}
      - {series: 'partwise_partitions_overdue{dag="hourly", instance="a"}', values: 0x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: each trouble fires once, however many servers show it
    interval: 1m
    input_series:
      - {series: 'up{job="partwise", instance="a"}', values: 0x130}
      - {series: 'partwise_runs_total{dag="hourly", state="failed", instance="a"}', values: 0x125 1x5}
      - {series: 'partwise_partitions_overdue{dag="hourly", instance="a"}', values: 2x130}
      - {series: 'partwise_partitions_overdue{dag="hourly", instance="b"}', values: 2x130}
      - {series: 'partwise_partitions_stale{dag="hourly", instance="a"}', values: 1x130}
      - {series: 'partwise_watchers_failing{asset="orders", instance="a"}', values: 1x130}
      - {series: 'partwise_definition_errors{instance="a"}', values: 1x130}
      - {series: 'partwise_ingest_refusals_total{status="422", instance="a"}', values: 0x125 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 130m
        exp_samples:
          - {labels: '{alertname="PartwiseDown"}', value: 1}
          - {labels: '{alertname="PartwiseServerDown"}', value: 1}
          - {labels: '{alertname="PartwisePartitionsOverdue"}', value: 1}
          - {labels: '{alertname="PartwiseRunFailed"}', value: 1}
          - {labels: '{alertname="PartwisePartitionsStale"}', value: 1}
          - {labels: '{alertname="PartwiseWatcherFailing"}', value: 1}
          - {labels: '{alertname="PartwiseDefinitionsNotLoaded"}', value: 1}
          - {labels: '{alertname="PartwiseEventsRefused"}', value: 1}
    alert_rule_test:
      - alertname: PartwisePartitionsOverdue
        eval_time: 1m
        exp_alerts:
          - exp_labels: {dag: hourly, severity: critical}
            exp_annotations: {summary: "hourly has overdue partitions: 2."}
