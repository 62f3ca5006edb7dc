apiVersion: v2
name: subscribed
description: An operator from OLM, and an object of its kind
version: 0.1.0
