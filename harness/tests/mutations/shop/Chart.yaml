apiVersion: v2
name: shop
description: A sound chart with a site for every kind of mutation
version: 1.0.0
