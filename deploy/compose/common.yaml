# What compose.yaml and cluster.yaml both extend.
services:
  genscore:
    build: ../..
    restart: unless-stopped
    # Longer than --shutdown-timeout.
    stop_grace_period: 40s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      GENSCORE_TOKEN: ${GENSCORE_TOKEN:?set it to a long random string}

  prometheus:
    image: prom/prometheus:v3.13.7
    restart: unless-stopped
    secrets: [token]
    volumes:
      - ../alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:13.4.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to the password for Grafana's user admin}
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/genscore.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/genscore.yml:ro
      - ../grafana-dashboard.json:/etc/grafana/dashboards/genscore.json:ro
      - grafana:/var/lib/grafana
