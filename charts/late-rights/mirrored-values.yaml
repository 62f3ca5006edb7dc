# For a root that comes from the mirror: the child does too.
source: {repoURL: "@charts@", chart: late-rights, targetRevision: 0.9.*}
