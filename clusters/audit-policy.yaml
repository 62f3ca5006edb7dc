apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  # The harness requests this path, and knows that it has read the log up to then when it sees it.
  - {level: Metadata, nonResourceURLs: ["/syncproof/*"]}
  - {level: Metadata, userGroups: ["system:serviceaccounts"]}
  - level: None
