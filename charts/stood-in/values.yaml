# The server's wave. What needs it is in wave 0.
wave: -1
