url: http://updates.example.invalid/
# How long to try.
seconds: 10
# Whether the Job succeeds even if the fetch fails.
optional: false
# A search domain for the pod's resolver.
search: ""
