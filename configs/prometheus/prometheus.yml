# Scrapes the sidecars of ../two-clusters.yaml. List every sidecar, standbys too.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  # The rules and the dashboard need this job name, and each cluster's name as the file has it.
  - job_name: geosync
    static_configs:
      - targets: ["geosync.east.example:7070"]
        labels: {cluster: east}
      - targets: ["geosync.west.example:7070"]
        labels: {cluster: west}
