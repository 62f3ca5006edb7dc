apiVersion: v2
name: required-value
version: 1.0.0
description: A template that cannot render without a value, and renders nothing when switched off.
