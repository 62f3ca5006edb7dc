apiVersion: v2
name: stray-images
version: 1.0.0
description: A hook and a CronJob that ignore the registry value.
