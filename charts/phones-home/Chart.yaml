apiVersion: v2
name: phones-home
version: 1.0.0
description: A Job that fetches a URL.
