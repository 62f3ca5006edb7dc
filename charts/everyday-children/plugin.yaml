apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: fill-in
spec:
  discover: {fileName: "*.yaml.in"}
  generate: {command: [sh, -c, sed s/MODE/discovered/ *.yaml.in]}
