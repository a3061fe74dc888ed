apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sandpit
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sandpit
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              sandpit-client: "true"
      ports:
        - port: 8787
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sandpit
      ports:
        - port: 8788
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sandpit
      ports:
        - port: 8788
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - port: 53
          protocol: UDP
        - port: 53
          protocol: TCP
    # Package indexes, and any public hosts that programs are allowed.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports:
        - port: 443
