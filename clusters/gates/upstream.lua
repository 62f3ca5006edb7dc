-- Behaves as the check in Argo CD's manual: the child's own health, whatever its sync status.
local health = (obj.status or {}).health or {}
return { status = health.status or "Progressing", message = health.message or "" }
