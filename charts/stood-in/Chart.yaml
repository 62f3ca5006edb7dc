apiVersion: v2
name: stood-in
description: Needs a webhook, an aggregated API and an operator, all of which only a stand-in can play on local.
version: 1.0.0
