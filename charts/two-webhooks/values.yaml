waves: false
