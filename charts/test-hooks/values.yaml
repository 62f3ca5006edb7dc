fixed: false
