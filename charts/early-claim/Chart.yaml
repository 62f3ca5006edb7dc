apiVersion: v2
name: early-claim
version: 1.0.0
description: A claim that binds on first use, one wave before its only user.
