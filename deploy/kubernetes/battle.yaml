# Players connect straight to these pods, on their nodes' own ports, so each node runs at most one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tickwright-battle
spec:
  replicas: 2
  strategy:
    # The new pod is ready before an old one drains, which takes one spare node.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: tickwright-battle}
  template:
    metadata:
      labels: {app: tickwright-battle}
    spec:
      # The drain's timeout, and time to suspend whatever is left.
      terminationGracePeriodSeconds: 630
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: tls
          secret: {secretName: tickwright-tls, defaultMode: 0440}
      containers:
        - name: battle
          image: tickwright:0.1.0
          args: [battle, --workers, "2", --battle-port, "50070", --drain-timeout-s, "600"]
          env:
            - name: TICKWRIGHT_DIRECTORY
              valueFrom:
                secretKeyRef: {name: tickwright, key: directory}
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # It must lead players to this node, and the certificate must cover it.
            - {name: TICKWRIGHT_ADVERTISE_HOST, value: $(NODE).battle.example.com}
            # The page comes from the gateways' address, not this node's. A ticket is still needed.
            - {name: TICKWRIGHT_ALLOWED_ORIGINS, value: "*"}
            - {name: TICKWRIGHT_TLS_CERT, value: /etc/tickwright/tls/tls.crt}
            - {name: TICKWRIGHT_TLS_KEY, value: /etc/tickwright/tls/tls.key}
          # With no subPath, a renewed Secret shows up in a running pod.
          volumeMounts:
            - {name: tls, mountPath: /etc/tickwright/tls, readOnly: true}
          ports:
            - {name: tcp-0, containerPort: 50070, hostPort: 50070}
            - {name: kcp-0, containerPort: 50070, hostPort: 50070, protocol: UDP}
            - {name: tcp-1, containerPort: 50071, hostPort: 50071}
            - {name: kcp-1, containerPort: 50071, hostPort: 50071, protocol: UDP}
            - {name: ws-0, containerPort: 50072, hostPort: 50072}
            - {name: ws-1, containerPort: 50073, hostPort: 50073}
          # No liveness probe: the supervisor replaces a hung worker, and spares the other.
          startupProbe:
            httpGet: {path: /healthz, port: ws-1, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: ws-0, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            # No CPU limit, since throttling makes ticks late.
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tickwright-battle
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: tickwright-battle}
