# On kind the server really runs, and answers nothing.
version: 1
defaults:
  nightly: true
  subject: ../charts/stood-in
  argocdCm: ../charts/stood-in/argocd-cm.yaml
  timeout: 2m
scenarios:
  - name: all-stood-in-for
    expect:
      findings: [webhook-unavailable, sync-failed]
      except:
        - provider: local
          mentions: ["admit these unchanged: Shelf/stood-in/front", APIService/v1.stock.shop.example, "healthy: Shelf/stood-in/front"]
  - name: server-in-the-same-wave
    set: [wave=0]
    steps: [install]
    expect:
      findings: [webhook-unavailable, sync-failed]
      except: [{provider: local, findings: [webhook-unavailable], converges: true}]
  - name: server-in-a-later-wave
    set: [wave=1]
    steps: [install]
    expect: {findings: [webhook-unavailable, deadlock], mentions: [Move Deployment/stood-in/keeper]}
