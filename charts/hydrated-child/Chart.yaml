apiVersion: v2
name: hydrated-child
version: 1.0.0
description: Children with a sourceHydrator, which render a folder of dry/ to one branch and sync that.
