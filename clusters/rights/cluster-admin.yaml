# As upstream installs Argo CD, or as an ACM policy leaves it.
clusterRules:
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  - {nonResourceURLs: ["*"], verbs: ["*"]}
