regions: []
