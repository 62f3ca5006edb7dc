fixed: false
claim: files
size: 2Mi
