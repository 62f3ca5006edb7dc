fixed: false
# Run the hook as a bare Pod, which the API server refuses without its account.
pod: false
# Have the hook mount a claim of the main sync.
claim: false
