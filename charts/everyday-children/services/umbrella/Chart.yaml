apiVersion: v2
name: umbrella
version: 1.0.0
dependencies:
  - {name: one-deployment, version: "*", repository: "https://charts.example.invalid/stable"}
