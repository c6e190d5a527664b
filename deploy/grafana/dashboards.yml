apiVersion: 1
providers:
  - name: shoal
    options: {path: /etc/shoal/dashboards}
