# Example Prometheus rules. They expect the scrape job to be named watchbill.
groups:
  - name: watchbill
    rules:
      - alert: WatchbillDown
        # A target that service discovery has lost, such as a deleted pod, has no series at all.
        expr: up{job="watchbill"} == 0 or absent(up{job="watchbill"})
        for: 5m
        annotations: {summary: "Watchbill does not answer, so repairs that need approval are not happening."}
      - alert: WatchbillDataIsOld
        expr: watchbill_oldest_connection_age_seconds > 300
        for: 5m
        annotations: {summary: "A connection's data is more than five minutes old."}
      - alert: WatchbillRepairWaits
        expr: watchbill_queue_oldest_seconds{queue="repairs"} > 1800
        annotations: {summary: "A repair has waited half an hour for a decision."}
      - alert: WatchbillNeedsAnAdmin
        expr: watchbill_queue_attention > 0
        for: 15m
        annotations: {summary: "An operation or repair is late, or its outcome is unknown."}
      - alert: WatchbillWritesStopped
        expr: watchbill_writes_stopped == 1
        for: 1h
        annotations: {summary: "All writes have been stopped for an hour."}
      - alert: WatchbillFailsRequests
        expr: sum(rate(watchbill_request_duration_seconds_count{status="5xx"}[10m])) > 0.1
        for: 10m
        annotations: {summary: "Requests are failing; look at the log and the free disk space."}
