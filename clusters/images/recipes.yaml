# Images assembled from packages, for hosts that reach no image registry.
#
# A layer is one of:
#   debian:   a root file system made by mmdebstrap, `without` some paths, or with `only` just those files of it
#   programs: pinned programs, as `path: program`
#   files:    a folder beside this file; what starts with `#!` becomes executable
# A tag that starts with `kubeadm:` stands for the name that kubeadm expects for that component.
layers:
  slim:
    debian:
      suite: trixie
      packages: [ca-certificates, conntrack, curl, git, iptables, jq, mawk, openssl, redis-server, socat, tini]
      without: ["/usr/share/perl/5*", "/usr/lib/*/perl/5*"]
  system:
    debian:
      suite: bookworm
      packages: [ca-certificates, conntrack, containerd, containernetworking-plugins, dbus, ethtool,
        iproute2, iptables, kmod, mount, procps, runc, socat, systemd, systemd-sysv]
  etcd:
    debian: {suite: trixie, packages: [etcd-server], only: [usr/bin/etcd]}
  registry:
    debian: {suite: trixie, packages: [docker-registry], only: [usr/bin/docker-registry]}
  registry-files:
    files: registry
  kubectl:
    programs: {usr/bin/kubectl: kubectl}
  control-plane:
    programs:
      usr/local/bin/kube-apiserver: kube-apiserver
      usr/local/bin/kube-controller-manager: kube-controller-manager
      usr/local/bin/kube-scheduler: kube-scheduler
      usr/local/bin/kube-proxy: kube-proxy
  coredns:
    programs: {coredns: coredns}
  kubelet:
    programs: {usr/bin/kubeadm: kubeadm, usr/bin/kubelet: kubelet}
  node-files:
    files: node
  argocd:
    programs: {usr/local/bin/argocd: argocd, usr/local/bin/helm: helm, usr/local/bin/kustomize: kustomize}

images:
  toolbox:
    layers: [slim, kubectl]
    tags: ["syncproof.test/toolbox:1"]
    config: {Cmd: [sh]}
  registry:
    layers: [slim, registry, registry-files]
    config: {Cmd: [docker-registry, serve, /etc/registry.yaml]}
  argocd:
    layers: [slim, argocd]
    config: {Entrypoint: [tini, --], User: "999"}
  control-plane:
    layers: [slim, etcd, control-plane]
    tags: ["kubeadm:kube-apiserver", "kubeadm:kube-controller-manager", "kubeadm:kube-scheduler", "kubeadm:kube-proxy",
      "syncproof.test/etcd:3.5.16-0"]
  coredns:
    layers: [slim, coredns]
    tags: ["kubeadm:coredns"]
    config: {Entrypoint: [/coredns]}
  pause:
    layers: [slim]
    tags: ["syncproof.test/pause:1"]
    config: {Entrypoint: [tini, --, sleep, infinity]}
  node:
    layers: [system, kubectl, kubelet, node-files]
    preload: [control-plane, coredns, pause, toolbox]
    config:
      Entrypoint: [/usr/local/bin/boot]
      Env: [container=docker, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
      StopSignal: SIGRTMIN+3
