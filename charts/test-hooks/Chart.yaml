apiVersion: v2
name: test-hooks
version: 1.0.0
description: Its test hooks check a setting, which is wrong unless the chart is fixed.
