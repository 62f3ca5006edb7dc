implies: [openshift]
standIns: {scc: false}
