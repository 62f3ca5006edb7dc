# argocd-cm, by the first release that each group applies to.
"2.12":
  # These clusters have no metrics API, which Argo CD's own check would call Degraded.
  resource.customizations.health.autoscaling_HorizontalPodAutoscaler: |
    local broken = { FailedGetScale = true, FailedUpdateScale = true, InvalidSelector = true }
    local status = obj.status or {}
    local health = { status = "Progressing", message = "waiting for the autoscaler" }
    if status.conditions == nil and (status.currentReplicas or 0) > 0 then
      health = { status = "Healthy" }
    end
    for _, condition in ipairs(status.conditions or {}) do
      if broken[condition.reason or ""] then
        return { status = "Degraded", message = condition.message }
      elseif condition.type == "AbleToScale" and condition.status == "True" then
        health = { status = "Healthy" }
      end
    end
    return health

# From 3.0 these defaults live in the install manifest, not in the program.
"3.0":
  resource.customizations.ignoreResourceUpdates.all: |
    jsonPointers: [/status]
  resource.customizations.ignoreResourceUpdates.argoproj.io_Application: |
    jsonPointers: [/operation, /metadata/annotations/argocd.argoproj.io~1refresh, /metadata/annotations/argocd.argoproj.io~1hydrate]
  resource.exclusions: |
    - {apiGroups: ["", discovery.k8s.io], kinds: [Endpoints, EndpointSlice]}
    - {apiGroups: [coordination.k8s.io], kinds: [Lease]}
    - apiGroups: [authentication.k8s.io, authorization.k8s.io]
      kinds: [LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectReview, SelfSubjectRulesReview, SubjectAccessReview, TokenReview]
    - {apiGroups: [certificates.k8s.io], kinds: [CertificateSigningRequest]}
    - {apiGroups: [cert-manager.io], kinds: [CertificateRequest]}
    - {apiGroups: [cilium.io], kinds: [CiliumEndpoint, CiliumEndpointSlice, CiliumIdentity]}
    - apiGroups: [kyverno.io, reports.kyverno.io, wgpolicyk8s.io]
      kinds: [AdmissionReport, BackgroundScanReport, ClusterAdmissionReport, ClusterBackgroundScanReport, ClusterEphemeralReport,
        ClusterPolicyReport, EphemeralReport, PolicyReport, UpdateRequest]
