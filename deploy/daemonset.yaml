# One syscall-split on each node, for Prometheus to scrape. docs/fleet.md explains it.
apiVersion: v1
kind: Namespace
metadata:
  name: syscall-split
  labels:
    pod-security.kubernetes.io/enforce: privileged # the baseline forbids hostPID
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: syscall-split
  namespace: syscall-split
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: syscall-split }
  template:
    metadata:
      labels: { app.kubernetes.io/name: syscall-split }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: true # the kernel lists only the threads of our own pid namespace
      nodeSelector: { kubernetes.io/os: linux }
      tolerations:
        - operator: Exists
      containers:
        - name: syscall-split
          image: localhost/syscall-split:0.2.0 # from `make image`; name your own registry
          args: ["-a", "--light", "--by", "pod", "-i", "15", "--listen", "0.0.0.0:9464"]
          ports:
            - { name: metrics, containerPort: 9464 }
          resources: # no CPU limit: a throttled tool would leave its windows open
            requests: { cpu: 20m, memory: 128Mi }
            limits: { memory: 384Mi }
          securityContext:
            runAsUser: 0 # Kubernetes gives capabilities to no other user
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: { type: Unconfined } # the tool would time a filter too
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN where kernel.perf_event_paranoid is above 2, as on Debian.
              add: [BPF, PERFMON, SYSLOG]
          volumeMounts:
            - { name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: true }
            - { name: pods, mountPath: /host/var/log/pods, readOnly: true }
            - { name: containers, mountPath: /host/var/log/containers, readOnly: true }
      volumes: # of the last two, only the names of the entries are read
        - { name: cgroups, hostPath: { path: /sys/fs/cgroup } }
        - { name: pods, hostPath: { path: /var/log/pods } }
        - { name: containers, hostPath: { path: /var/log/containers } }
