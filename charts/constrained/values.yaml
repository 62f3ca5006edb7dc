# Deployment, CronJob, Pod or DeploymentConfig.
kind: Deployment
user: null
hostPath: false
command: sleep infinity
# `role` grants nonroot-v2, `own` brings a constraint, and `job` has a Job that may grant one.
grant: ""
grantWave: 0
# Argo CD deletes such a hook when the sync has ended.
grantIsHook: false
