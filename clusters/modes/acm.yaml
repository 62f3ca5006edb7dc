# A hub with ACM: its Policies reach the clusters that --cluster adds, each with an Argo CD of its own.
implies: [openshift]
standIns: {acm: true}
