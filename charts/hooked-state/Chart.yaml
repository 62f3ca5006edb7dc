apiVersion: v2
name: hooked-state
version: 1.0.0
description: Objects that must last, written as hooks.
