# Run with: promtool test rules rules.test.yml
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="sagadesk", instance="a"}', values: "1x5 0x30" }
      - { series: 'up{job="sagadesk", instance="b"}', values: "1x20 0x15" }
      - { series: sagadesk_alerts_checked_timestamp_seconds, values: "0+60x10 600x25" }
    alert_rule_test:
      - { eval_time: 15m, alertname: SagadeskDown, exp_alerts: [] }
      - { eval_time: 15m, alertname: SagadeskNotCheckingAlerts, exp_alerts: [] }
      - { eval_time: 25m, alertname: SagadeskInstanceDown, exp_alerts: [] }
      - eval_time: 17m
        alertname: SagadeskInstanceDown
        exp_alerts:
          - exp_labels: { severity: warning, job: sagadesk, instance: a }
            exp_annotations: { summary: "a does not answer. The others have taken over its work." }
      - eval_time: 19m
        alertname: SagadeskNotCheckingAlerts
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "sagadesk runs, and has not finished a check for alerts in five minutes." }
      - eval_time: 25m
        alertname: SagadeskDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No instance of sagadesk answers, so no saga runs and none of its alerts is sent." }
