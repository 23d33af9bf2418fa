# Each alert fires when it should, and not before. conda-forge has no promtool, so this is no suite:
#
#   promtool test rules tests/deploy/alerts_test.yml
rule_files: [../../deploy/monitoring/alerts.yml]

evaluation_interval: 1m
tests:
  - name: a server that stays down, but not one that restarts, nor another job
    interval: 1m
    input_series:
      - {series: 'up{job="berth", instance="a"}', values: 1 0 0 0 0}
      - {series: 'up{job="berth", instance="b"}', values: 1 1 1 0 1}
      - {series: 'up{job="node", instance="c"}', values: 0 0 0 0 0}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, instance, user) (ALERTS{alertstate="firing"})', eval_time: 2m}
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="BerthDown", instance="a"}', value: 1}]

  - name: a server that takes no work, but not one that drains and exits
    interval: 1m
    input_series:
      - {series: 'berth_healthy{instance="a"}', values: 1 0 0 0}
      - {series: 'berth_healthy{instance="b"}', values: 1 1 0 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m}
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="BerthNotServing", instance="a"}', value: 1}]

  - name: a failed reload, until it is put right
    interval: 1m
    input_series:
      - {series: 'berth_reload_ok{instance="a"}', values: 1 0x6 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="BerthReloadFailed", instance="a"}', value: 1}]
      - {expr: *firing, eval_time: 8m}

  - name: a certificate with 14 days and 5 minutes left
    interval: 1m
    input_series:
      - {series: 'berth_certificate_expiry_timestamp_seconds{instance="a"}', values: 1209900x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m}
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="BerthCertificateExpiring", instance="a"}', value: 1}]

  - name: steady refusals, but not one burst
    interval: 1m
    input_series:
      - {series: 'berth_refusals_total{instance="a"}', values: 0+1x40}
      - {series: 'berth_refusals_total{instance="b"}', values: 0 500x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
      - expr: *firing
        eval_time: 35m
        exp_samples: [{labels: '{alertname="BerthRefusingWork", instance="a"}', value: 1}]

  - name: twenty buffers evicted a second, but not five
    interval: 1m
    input_series:
      - {series: 'berth_evictions_total{instance="a"}', values: 0+1200x30}
      - {series: 'berth_evictions_total{instance="b"}', values: 0+300x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m}
      - expr: *firing
        eval_time: 25m
        exp_samples: [{labels: '{alertname="BerthThrashing", instance="a"}', value: 1}]

  - name: a fifth of the steps wait, but not a twentieth
    interval: 1m
    input_series:
      - {series: 'berth_queue_wait_seconds_bucket{instance="a", user="u", le="1"}', values: 0+80x30}
      - {series: 'berth_queue_wait_seconds_bucket{instance="b", user="u", le="1"}', values: 0+95x30}
      - {series: 'berth_queue_wait_seconds_bucket{instance="a", user="u", le="10"}', values: 0+100x30}
      - {series: 'berth_queue_wait_seconds_bucket{instance="b", user="u", le="10"}', values: 0+100x30}
      - {series: 'berth_queue_wait_seconds_bucket{instance="a", user="u", le="+Inf"}', values: 0+100x30}
      - {series: 'berth_queue_wait_seconds_bucket{instance="b", user="u", le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m}
      - expr: *firing
        eval_time: 25m
        exp_samples: [{labels: '{alertname="BerthLongQueue", instance="a"}', value: 1}]

  - name: a user whose steps mostly fail, but not one with a few failures, nor an idle one
    interval: 1m
    input_series:
      - {series: 'berth_steps_total{instance="a", user="ada", outcome="failed"}', values: 0+9x40}
      - {series: 'berth_steps_total{instance="a", user="ada", outcome="ok"}', values: 0+1x40}
      - {series: 'berth_steps_total{instance="a", user="bob", outcome="failed"}', values: 0+9x40}
      - {series: 'berth_steps_total{instance="a", user="bob", outcome="ok"}', values: 0+90x40}
      - {series: 'berth_steps_total{instance="a", user="eve", outcome="failed"}', values: 7x40}
      - {series: 'berth_steps_total{instance="a", user="eve", outcome="ok"}', values: 0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m}
    alert_rule_test:
      - alertname: BerthStepsFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {instance: a, user: ada, severity: info}
            exp_annotations:
              summary: Most steps of ada on a fail
              description: A program may be retrying a step that cannot succeed.
