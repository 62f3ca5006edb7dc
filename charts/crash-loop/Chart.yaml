apiVersion: v2
name: crash-loop
version: 1.0.0
description: A container that exits at once.
