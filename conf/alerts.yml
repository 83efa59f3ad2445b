# Prometheus alert rules for a Seawall gateway. docs/operations.md says what to do about each.
# The first one expects the scrape job to be named "seawall".
groups:
  - name: seawall
    rules:
      - alert: SeawallDown
        expr: up{job="seawall"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer its scrapes"

      - alert: SeawallNotReady
        expr: seawall_ready == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is not ready; its /readyz says why"

      - alert: SeawallBackendPrimaryDown
        expr: seawall_backend_node_up{role="primary"} == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "The primary {{ $labels.node }} does not answer"

      - alert: SeawallOriginFailing
        expr: rate(seawall_origin_failures_total[2m]) / rate(seawall_origin_queries_total[2m]) > 0.1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the queries to {{ $labels.origin }} fail"

      - alert: SeawallOverloaded
        expr: rate(seawall_overloads_total[2m]) > 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Misses under {{ $labels.rule }} reach max_wait"

      - alert: SeawallOriginSlow
        expr: histogram_quantile(0.99, rate(seawall_origin_latency_seconds_bucket[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The slowest queries to {{ $labels.origin }} take {{ $value | humanizeDuration }}"

      - alert: SeawallFeedLost
        expr: seawall_feed_following == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.rule }} has no change feed, so its values may be stale"

      - alert: SeawallReplicaLagging
        expr: seawall_replica_lag_seconds > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The replica {{ $labels.node }} is {{ $value | humanizeDuration }} behind"

      - alert: SeawallFileNotInForce
        expr: seawall_last_reload_refused == 1 or seawall_restart_needed == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not run what its file says"
