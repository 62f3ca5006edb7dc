# kind requires a manifest here. One node needs only the static file in /etc/cni/net.d.
apiVersion: v1
kind: ConfigMap
metadata: {name: static-cni, namespace: kube-system}
