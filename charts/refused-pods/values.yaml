# One of: none, root, privileged-cron-job.
fault: none
