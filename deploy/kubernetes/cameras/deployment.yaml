apiVersion: apps/v1
kind: Deployment
metadata:
  name: plumeline-watcher
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watcher
          image: plumeline
          command: [plumeline, watch, /etc/plumeline/cameras/cameras.yaml]
          env:
            - {name: PLUMELINE_URL, value: "http://plumeline"}
            - name: PLUMELINE_API_KEY
              valueFrom: {secretKeyRef: {name: plumeline, key: PLUMELINE_API_KEY}}
            # Required: with a database of its own, each replica would raise every alarm.
            - name: PLUMELINE_DATABASE
              valueFrom: {secretKeyRef: {name: plumeline, key: PLUMELINE_DATABASE}}
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: plumeline, key: PGPASSWORD, optional: true}}
          envFrom: # the variables that cameras.yaml names
            - secretRef: {name: plumeline-cameras, optional: true}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          livenessProbe:
            exec: {command: [sh, -c, "find /data/watcher.alive -mmin -2 | grep -q ."]}
            initialDelaySeconds: 60
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cameras, mountPath: /etc/plumeline/cameras, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: cameras, configMap: {name: plumeline-cameras}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
