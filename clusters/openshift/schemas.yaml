# The fields of the kinds that have a stand-in, by kind. What their values may be is checked at admission.
Route:
  type: object
  required: [spec]
  properties:
    status: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
    spec:
      type: object
      properties:
        host: &text {type: string}
        subdomain: *text
        path: *text
        wildcardPolicy: *text
        to: &target {type: object, properties: {kind: *text, name: *text, weight: {type: integer}}}
        alternateBackends: {type: array, items: *target}
        port: {type: object, properties: {targetPort: {x-kubernetes-int-or-string: true}}}
        httpHeaders: *open
        tls:
          type: object
          properties:
            termination: *text
            insecureEdgeTerminationPolicy: *text
            certificate: *text
            key: *text
            caCertificate: *text
            destinationCACertificate: *text
            externalCertificate: {type: object, properties: {name: *text}}
Subscription:
  type: object
  required: [spec]
  properties:
    status: *open
    spec:
      type: object
      required: [name, source, sourceNamespace]
      properties:
        {name: *text, source: *text, sourceNamespace: *text, channel: *text, startingCSV: *text, installPlanApproval: *text, config: *open}
OperatorGroup:
  type: object
  properties:
    status: *open
    spec:
      type: object
      default: {upgradeStrategy: Default}
      properties:
        targetNamespaces: {type: array, items: *text}
        selector: *open
        serviceAccountName: *text
        staticProvidedAPIs: {type: boolean}
        upgradeStrategy: {type: string, default: Default, enum: [Default, TechPreviewUnsafeFailForward]}
