# Berth on one GPU, with Prometheus and Grafana. Run it from the unpacked archive of tools/package;
# deploy/README.md has the steps.
name: berth

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  berth:
    <<: *confined
    image: berth
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    ports: ["2222:2222", "2223:2223"]
    volumes:
      # The whole directory, so that a reload sees a file that has been replaced.
      - type: bind
        source: ${BERTH_SECRETS:?name the directory that deploy/make-secrets made}/server
        target: /etc/berth
        read_only: true
      # The same path on both sides, because TensorFlow's Saver also looks at the client's disk.
      - type: bind
        source: /var/lib/berth
        target: /var/lib/berth
      - kernels:/var/cache/berth
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids: ["${BERTH_GPU:-0}"]
              capabilities: [gpu]
    ulimits: {nofile: 16384, core: 0}
    # For --drain-timeout, and for saving the sessions.
    stop_grace_period: 10m

  # It asks for no password, so its port is not published.
  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes:
      - ../monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets: [monitor.token, tls.crt]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.1
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana.password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/berth.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/berth.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/berth.yml:ro
      - ../monitoring/dashboard.json:/etc/grafana/dashboards/berth.json:ro
      - grafana:/var/lib/grafana
    secrets: [grafana.password]

secrets:
  monitor.token:
    file: ${BERTH_SECRETS}/monitor.token
  tls.crt:
    file: ${BERTH_SECRETS}/server/tls.crt
  grafana.password:
    file: ${BERTH_SECRETS}/grafana.password

volumes:
  kernels:
  prometheus:
  grafana:
