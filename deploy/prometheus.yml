# Scrapes the DaemonSet, from a Prometheus in the same cluster.
global:
  scrape_interval: 30s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: syscall-split
    honor_labels: true # `namespace` and `pod` are those of the traced pods
    kubernetes_sd_configs:
      - role: pod
        namespaces: { names: [syscall-split] }
    relabel_configs:
      - { source_labels: [__meta_kubernetes_pod_node_name], target_label: instance }
