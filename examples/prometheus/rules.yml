# The desk cannot say that it is down itself. These rules expect a scrape job called "sagadesk".
groups:
  - name: sagadesk
    rules:
      # A scrape also fails while the desk's database is away.
      - alert: SagadeskDown
        expr: absent(up{job="sagadesk"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "No instance of sagadesk answers, so no saga runs and none of its alerts is sent." }

      - alert: SagadeskInstanceDown
        expr: up{job="sagadesk"} == 0 and on () count(up{job="sagadesk"} == 1)
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} does not answer. The others have taken over its work." }

      - alert: SagadeskNotCheckingAlerts
        expr: time() - max(sagadesk_alerts_checked_timestamp_seconds) > 300
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "sagadesk runs, and has not finished a check for alerts in five minutes." }
