apiVersion: v2
name: two-webhooks
version: 1.0.0
description: An issuer and a distributor, each with a fail-closed webhook. The second needs a certificate from the first.
