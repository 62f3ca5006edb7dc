# In the one form that Helm 3 and Helm 4 both read.
name: syncproof
version: 0.1.0
usage: Prove that a chart converges under a real Argo CD
description: Proves that a chart converges under a real Argo CD, and names the cause when it does not
command: $HELM_PLUGIN_DIR/scripts/helm-plugin
hooks:
  install: '"$HELM_PLUGIN_DIR/scripts/launch" --version'
  update: '"$HELM_PLUGIN_DIR/scripts/launch" --version'
