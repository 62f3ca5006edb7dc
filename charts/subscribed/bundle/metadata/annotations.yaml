annotations:
  operators.operatorframework.io.bundle.package.v1: queue-operator
  operators.operatorframework.io.bundle.channels.v1: stable,fast
