seconds: 20
job: false
