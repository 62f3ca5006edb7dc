fixed: false
registry: syncproof.test
