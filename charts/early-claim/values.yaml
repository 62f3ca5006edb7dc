fixed: false
claim: files
