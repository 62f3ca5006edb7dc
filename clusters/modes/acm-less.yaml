# Standalone OpenShift GitOps: no policy has widened the rights of the controller.
implies: [openshift]
rights: operator
