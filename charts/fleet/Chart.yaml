apiVersion: v2
name: fleet
description: Children that go to other clusters, by name, by server, by generator or by Policy.
version: 1.0.0
