apiVersion: v2
name: standstill
description: A workload that stalls in one way at a time, beside the forms that only look as if they might.
version: 1.0.0
