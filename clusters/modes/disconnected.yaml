# No way out. Git, charts and images come only from the mirror.
disconnected: true
