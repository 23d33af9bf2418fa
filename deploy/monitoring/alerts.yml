# There is no alert for a full device: that is normal, and Berth evicts idle sessions to make room.
groups:
  - name: berth
    rules:
      - alert: BerthDown
        expr: up{job="berth"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The server is down, or the token or the certificate is refused. Prometheus's page of targets says which.

      - alert: BerthNotServing
        expr: berth_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} takes no work"
          description: It is draining or has lost its GPU, and has not exited. See its log.

      - alert: BerthReloadFailed
        expr: berth_reload_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration"
          description: The old tokens and certificate are still in force, and a restart would fail. Its log has the cause.

      - alert: BerthCertificateExpiring
        expr: berth_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has under 14 days left"
          description: Replace the certificate and the key, and send SIGHUP.

      - alert: BerthRefusingWork
        expr: increase(berth_refusals_total[10m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing work for lack of memory"
          description: Run `berth memory` to see who holds the device's memory.

      - alert: BerthThrashing
        expr: rate(berth_evictions_total[5m]) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} evicts over ten buffers a second"
          description: Its active sessions do not fit together, so their steps wait for copies. Move one to another server.

      - alert: BerthLongQueue
        expr: histogram_quantile(0.9, sum by (instance, le) (rate(berth_queue_wait_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Steps on {{ $labels.instance }} wait for the device"
          description: One step in ten waits more than a second. Run `berth sessions` to see who is busy.

      - alert: BerthStepsFailing
        expr: >-
          sum by (instance, user) (rate(berth_steps_total{outcome="failed"}[5m]))
          / sum by (instance, user) (rate(berth_steps_total[5m])) > 0.5
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Most steps of {{ $labels.user }} on {{ $labels.instance }} fail"
          description: A program may be retrying a step that cannot succeed.
