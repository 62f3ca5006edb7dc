# Nothing but Argo CD, whose controller is cluster-admin from the start.
implies: []
