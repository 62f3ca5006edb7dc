# OpenShift's common APIs exist, with stand-ins for its admission, its controllers and OLM.
openshiftStubs: true
