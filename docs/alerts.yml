# Example Prometheus rules for the /metrics of `siud serve`.
groups:
  - name: siud
    rules:
      - alert: SiudNoPromotion
        expr: time() - siud_last_promotion_timestamp_seconds > 3 * 86400 or siud_queue_wait_seconds > 3 * 86400
        annotations:
          summary: Nothing has been promoted, or an article has waited, for three days. See `siud status`.
      - alert: SiudRepeatedRejections
        expr: siud_stage_setbacks >= 3
        annotations:
          summary: "{{ $value }} stages in a row were rejected or failed. See `siud stages`."
      - alert: SiudDeadFeed
        expr: siud_feed_failing_seconds > 86400
        annotations:
          summary: Feed {{ $labels.feed }} has failed for a day. See `siud feeds list`.
      - alert: SiudGrowingQueue
        expr: min_over_time(siud_queue_passages[1d]) > min_over_time(siud_queue_passages[1d] offset 1d) + 100
        for: 12h
        annotations:
          summary: News comes faster than it is learned. Read fewer feeds, or use a faster device.
      - alert: SiudLowDisk
        expr: siud_disk_free_bytes < 2 * siud_disk_needed_bytes
        for: 2h
        annotations:
          summary: The disk has room for fewer than two versions.
      - alert: SiudDaemonDown
        expr: siud_daemon_up == 0
        for: 15m
        annotations:
          summary: The daemon is not running.
      - alert: SiudNotScraped
        expr: up{job="siud"} == 0
        for: 15m
        annotations:
          summary: The server is down or cannot read its home, so no other alert can fire.
