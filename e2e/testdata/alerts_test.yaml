# For `promtool test rules`. Each series must be one that Watchbill exports, and each rule must fire here.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: all is well for an hour, and then nothing is
    interval: 1m
    input_series:
      - series: 'up{job="watchbill"}'
        values: 1+0x60 0+0x70
      - series: 'watchbill_oldest_connection_age_seconds{job="watchbill"}'
        values: 30+0x60 90+60x70
      - series: 'watchbill_queue_oldest_seconds{job="watchbill",queue="repairs"}'
        values: 0+0x60 60+60x70
      - series: 'watchbill_queue_attention{job="watchbill",queue="operations"}'
        values: 0+0x60 1+0x70
      - series: 'watchbill_writes_stopped{job="watchbill"}'
        values: 0+0x60 1+0x70
      - series: 'watchbill_request_duration_seconds_count{job="watchbill",status="2xx"}'
        values: 0+600x131
      - series: 'watchbill_request_duration_seconds_count{job="watchbill",status="5xx"}'
        values: 1+0x60 30+30x70
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 60m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 130m
        exp_samples:
          - {labels: '{alertname="WatchbillDown"}', value: 1}
          - {labels: '{alertname="WatchbillDataIsOld"}', value: 1}
          - {labels: '{alertname="WatchbillRepairWaits"}', value: 1}
          - {labels: '{alertname="WatchbillNeedsAnAdmin"}', value: 1}
          - {labels: '{alertname="WatchbillWritesStopped"}', value: 1}
          - {labels: '{alertname="WatchbillFailsRequests"}', value: 1}

  - name: the target vanishes, as a deleted pod does
    interval: 1m
    input_series:
      - series: 'up{job="watchbill"}'
        values: 1+0x10 stale
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WatchbillDown"}', value: 1}
