# OpenShift's common APIs exist, as stubs.
openshiftStubs: true
