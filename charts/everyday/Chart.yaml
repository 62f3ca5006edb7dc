apiVersion: v2
name: everyday
version: 1.0.0
description: No fault. Things that a bare cluster would leave Progressing.
