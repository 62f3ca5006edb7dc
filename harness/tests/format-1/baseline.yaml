version: 1
accepted:
  "suite::lost-claim::clean::argocd-3.4::k8s-1.34":
  - code: assertion-failed
    object: PersistentVolumeClaim/early-claim/uploads
  "suite::no-domain::clean::argocd-3.4::k8s-1.34":
  - code: render-error
    object: Application/argocd/required-value
  "suite::stuck::clean::argocd-3.4::k8s-1.34":
  - code: deadlock
    object: Secret/late-secret/broker
