apiVersion: v1
kind: Namespace
metadata: {name: shop-archive}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: ledger, namespace: shop-archive}
data: {currency: EUR}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tariffs.shop.syncproof.test}
spec:
  group: shop.syncproof.test
  scope: Namespaced
  names: {kind: Tariff, plural: tariffs}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: shop.syncproof.test/v1
kind: Tariff
metadata: {name: standard}
spec: {percent: 19}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: clerk}
---
apiVersion: v1
kind: Secret
metadata: {name: database}
data: {password: bm90LWEtcmVhbC1wYXNzd29yZA==}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {greeting: welcome}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: clerk
      terminationGracePeriodSeconds: 1
      volumes:
        - {name: uploads, persistentVolumeClaim: {claimName: uploads}}
        - {name: settings, configMap: {name: settings}}
      initContainers:
        - name: prepare
          image: syncproof.test/toolbox:1
          command: ["true"]
          envFrom: [{secretRef: {name: database}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [socat, "TCP-LISTEN:8080,fork", /dev/null]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {tcpSocket: {port: http}}
          env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: database, key: password}}}]
          volumeMounts: [{name: uploads, mountPath: /uploads}, {name: settings, mountPath: /settings}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
    - http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue}
spec:
  serviceName: queue
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
  selector: {matchLabels: {app: queue}}
  template:
    metadata: {labels: {app: queue}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [sleep, infinity]
          volumeMounts: [{name: data, mountPath: /data}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: queue}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: queue}
  maxReplicas: 2
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: clerk
          containers:
            - name: main
              image: syncproof.test/toolbox:1
              command: ["true"]
              envFrom: [{secretRef: {name: database}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {argocd.argoproj.io/hook: PostSync}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: ["true"]
          env: [{name: GREETING, valueFrom: {configMapKeyRef: {name: settings, key: greeting}}}]
