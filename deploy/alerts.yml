groups:
  - name: syscall-split
    rules:
      - alert: ThreadsThrottled
        expr: |
          sum by (instance, namespace, pod, unit) (
            rate(syscall_split_wait_seconds_total{reason="throttled"}[5m])
            or rate(syscall_split_outside_wait_seconds_total{reason="throttled"}[5m])
          ) > 0.25
        for: 15m
        annotations:
          summary: "On {{ $labels.instance }}, a CPU quota holds threads still."
          description: "Run `syscall-split -a -d 10` there: it names the container and its quota."
      - alert: ThreadsStalled
        expr: |
          sum by (instance, namespace, pod, unit, reason) (
            rate(syscall_split_wait_seconds_total{stall="true", reason!~"cpu|throttled"}[5m])
          ) > 2
        for: 15m
        annotations:
          summary: "In {{ or $labels.pod $labels.unit $labels.instance }}, over two threads are stalled on {{ $labels.reason }}."
          description: "Trace it for ten seconds with --pod or --unit, to see the bottleneck."
      - alert: CallOverheadHigh
        expr: |
          sum by (instance, namespace, pod, unit) (
            rate(syscall_split_layer_seconds_total{layer=~"entry|dispatch|vfs"}[5m])
          ) > 0.5
        for: 30m
        annotations:
          summary: "{{ or $labels.pod $labels.unit $labels.instance }} spends over half a CPU on the overhead of system calls."
          description: "Fewer, larger calls would save it. A trace says which."
      - alert: SyscallSplitStuck
        expr: rate(syscall_split_elapsed_seconds_total[5m]) == 0
        for: 10m
        annotations:
          summary: "The counters of {{ $labels.instance }} have stopped."
