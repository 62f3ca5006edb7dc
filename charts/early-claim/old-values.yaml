fixed: true
claim: uploads
