# Every program that the harness runs. For x86-64 Linux, each is a package pinned by version, build and SHA-256.
channel: conda-forge

# Each list has the newest release first, which is the default. Kustomize has the minor version that the
# Argo CD release ships; `redisImage` is the one in its install manifest.
#
# `helm.shipped` is the Helm in Argo CD's image (its hack/tool-versions.sh). The channel has none of
# those, so `helm.pinned` is the nearest release that renders alike:
#   3.19.4  differs from 3.19.0 in two fixes to the schema check. Where 3.19.0 breaks for lack of them,
#           `helm.checker` checks the values: it has the same validator, and both fixes.
#   3.18.4  is the last with the old schema validator, which 3.17.3 has too. 3.18.5 refuses remote
#           `$ref`s, and schemas that the old one takes.
#   3.15.2  has the same template engine and schema check as 3.15.4.
argocd:
  - {version: "3.4.3", kustomize: "5.8.1", redisImage: "redis:8.2.3-alpine",
    helm: {shipped: "3.19.4", pinned: "3.19.0", checker: "4.0.4"}}
  - {version: "3.3.6", kustomize: "5.8.1", redisImage: "redis:8.2.3-alpine",
    helm: {shipped: "3.19.4", pinned: "3.19.0", checker: "4.0.4"}}
  - {version: "3.1.9", kustomize: "5.7.1", redisImage: "redis:7.2.11-alpine",
    helm: {shipped: "3.18.4", pinned: "3.17.3"}}
  - {version: "2.12.3", kustomize: "5.4.3", redisImage: "redis:7.0.15-alpine",
    helm: {shipped: "3.15.2", pinned: "3.15.4"}}
kubernetes:
  - {version: "1.34.3", nodeImage: "kindest/node:v1.34.3",
    nodeDigest: "sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"}
  - {version: "1.33.4", nodeImage: "kindest/node:v1.33.4",
    nodeDigest: "sha256:25a6018e48dfcaee478f4a59af81157a437f15e6e140bf103f85a2e7cd0cbbf2"}
  - {version: "1.32.3", nodeImage: "kindest/node:v1.32.3",
    nodeDigest: "sha256:b36e76b4ad37b88539ce5e07425f77b29f73a8eaaebf3f1a8bc9c764401d118c"}

# The makers' releases that take the place of a package, from a version of Kubernetes on.
successors:
  # Kubernetes itself is tested with etcd 3.6 or later.
  etcd: {version: "3.6.14", kubernetes: "1.35"}
  # kind 0.31 writes kubeadm's v1beta3, which 1.37 has dropped. Later ones write v1beta4 from 1.36 on.
  kind: {version: "0.33.0", kubernetes: "1.36"}

# Packages whose programs load shared libraries, with the packages that hold those.
libraries:
  redis-server: [openssl, libgcc]

packages:
  argocd-cli-2.12.3-ha770c72_0.conda: b9584e72a04e4d0f5cffb9617f63d29621f16da1e85e269e94ff222bf65ade5d
  argocd-cli-3.1.9-ha770c72_0.conda: 23dfdfd071bc89df1bca9fbb1ffcdfc77823bdb10b7e4f9c4fbaf777f9f86e82
  argocd-cli-3.3.6-ha770c72_0.conda: 9f3b5cceffe7c93aeaccf1b58935cca8aa1b3b305e04fc226a322f875635e32b
  argocd-cli-3.4.3-ha770c72_0.conda: 168a21319ac98dd1275f133484d08936e771acf57e2de4f2eea80fae611d4fe4
  coredns-1.8.4-ha8f183a_0.tar.bz2: c08a38880c25d4e5ac2be81f308530d3be55a25b7ee6cbeea67552a449273c7e
  etcd-3.4.16-ha8f183a_0.tar.bz2: 0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4
  kubernetes-client-1.32.3-h6d84b8b_0.conda: 387729132844fb0c71fce73adeb1502a05d52b1ec94299d3794b7d842e96cc0c
  kubernetes-client-1.33.4-hc050d84_0.conda: 70e226ee1a834aa3d9d7010cdeebc5f51f52b0c370fb34e62a8ff1c8b4af32a1
  kubernetes-client-1.34.3-h6950dcc_0.conda: 1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e
  kubernetes-helm-3.15.4-h519d9b9_0.conda: 527a1f1ece5434876c2f21f98f6fd2ca80473a78f604faede4c8dabc29fca4ce
  kubernetes-helm-3.17.3-h519d9b9_0.conda: 5578eb8cdeed638c2ecfe255c458caeca5a8a69fcc30c70513fc7fd9935ebec4
  kubernetes-helm-3.19.0-h519d9b9_0.conda: fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899
  kubernetes-helm-4.0.4-h519d9b9_0.conda: 34516ee5296c313b12fa53476a0d46e467e3d345ce3e4c0903c9c108058b6892
  kubernetes-kind-0.31.0-ha770c72_0.conda: 141b8dc353e84caa5e2d5bcf7ab82f72b984c0f2cd71cb7ba153376843b9a914
  kubernetes-node-1.32.3-h6d84b8b_0.conda: 063ee1d817ee574d52bc037651c96b7dcb7c832fc228fb705bc52a88fec86786
  kubernetes-node-1.33.4-hc050d84_0.conda: 9b18045f00f969cfd1691a7744bdd536e531c80b01178b73fadfc3fc181cb8aa
  kubernetes-node-1.34.3-h6950dcc_0.conda: d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16
  kubernetes-server-1.32.3-h6d84b8b_0.conda: 2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d
  kubernetes-server-1.33.4-hc050d84_0.conda: a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9
  kubernetes-server-1.34.3-h6950dcc_0.conda: 631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907
  kustomize-5.4.3-ha8f183a_0.conda: d3536f22aae550ffa08640430486ff9bba30db49e5e7607b7e63021838f0a5b0
  kustomize-5.7.1-ha8f183a_0.conda: f74b75dd3e45de9e750ebf9c32f9b0b818f4cd91acf952bda6a315f3d92215a6
  kustomize-5.8.1-ha8f183a_0.conda: be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856
  libgcc-16.2.0-ha9f2e26_7.conda: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
  openssl-3.6.5-h781a0a9_0.conda: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
  redis-server-7.2.11-h26f9b46_0.conda: b3c7deed195bd314ae452ba917863039351946188284667556ecdd102e2cf704

# Where other releases come from, and all programs on other platforms. `@archive@` is tar.gz on Linux, and zip on macOS.
makers:
  argocd:
    folder: https://github.com/argoproj/argo-cd/releases/download/v@version@
    file: argocd-@os@-@arch@
    checksums: cli_checksums.txt
  etcd:
    folder: https://github.com/etcd-io/etcd/releases/download/v@version@
    file: etcd-v@version@-@os@-@arch@.@archive@
    checksums: SHA256SUMS
  helm:
    folder: https://get.helm.sh
    file: helm-v@version@-@os@-@arch@.tar.gz
    checksums: "@file@.sha256sum"
  kind:
    folder: https://github.com/kubernetes-sigs/kind/releases/download/v@version@
    file: kind-@os@-@arch@
    checksums: "@file@.sha256sum"
  kubernetes:
    folder: https://dl.k8s.io/release/v@version@/bin/@os@/@arch@
    file: "@program@"
    checksums: "@file@.sha256"
  kustomize:
    folder: https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize/v@version@
    file: kustomize_v@version@_@os@_@arch@.tar.gz
    checksums: checksums.txt
argocdSource: https://raw.githubusercontent.com/argoproj/argo-cd/v@version@

# The makers' files that are pinned, with the sums that Argo CD's own build checks (its hack/installers/checksums).
# Any other is verified against the makers' checksum file.
checksums:
  helm-v3.15.2-darwin-arm64.tar.gz: 30143dabc1da9d32c7d6c589fad04b1f1ecc73841393d5823fa21c5d7f5bf8f6
  helm-v3.15.2-linux-arm64.tar.gz: adcf07b08484b52508e5cbc8b5f4b0b0db50342f7bc487ecd88b8948b680e6a7
  helm-v3.18.4-darwin-arm64.tar.gz: 041849741550b20710d7ad0956e805ebd960b483fe978864f8e7fdd03ca84ec8
  helm-v3.18.4-linux-arm64.tar.gz: c0a45e67eef0c7416a8a8c9e9d5d2d30d70e4f4d3f7bea5de28241fffa8f3b89
  helm-v3.19.4-darwin-arm64.tar.gz: 7e82ca63fe80a298cecefad61d0c10bc47963ff3551e94ab6470be6393a6a74b
  helm-v3.19.4-linux-arm64.tar.gz: 9e1064f5de43745bdedbff2722a1674d0397bc4b4d8d8196d52a2b730909fe62
  kustomize_v5.4.3_darwin_arm64.tar.gz: 3e159813a5feae46726fb22736b8764f2dbac83ba982c91ccd0244762456272c
  kustomize_v5.4.3_linux_arm64.tar.gz: 1b515578b0af12c15d9856720066ce2fe66756d63785b2cbccaf2885beb2381c
  kustomize_v5.7.1_darwin_arm64.tar.gz: 073e9d16d5a235e2ff83e62d6b76edb5d962adbc33be1e4860c4b3f1f39b33b9
  kustomize_v5.7.1_linux_arm64.tar.gz: 4261a040217df3bd6896597c3986d1465925726e4f22a945304b5233a4dcdbda
  kustomize_v5.8.1_darwin_arm64.tar.gz: 8886f8a78474e608cc81234f729fda188a9767da23e28925802f00ece2bab288
  kustomize_v5.8.1_linux_arm64.tar.gz: 0953ea3e476f66d6ddfcd911d750f5167b9365aa9491b2326398e289fef2c142
