apiVersion: v2
name: short-lived
version: 1.0.0
description: A workload that is Healthy at first. Only a real container shows what it does next.
