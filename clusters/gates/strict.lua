-- A child is done only when it is both Healthy and Synced. Anything else keeps its parent waiting.
local status = obj.status or {}
local health, sync = (status.health or {}).status, (status.sync or {}).status
if health == "Healthy" and sync == "Synced" then
  return { status = "Healthy" }
end
return { status = "Progressing", message = (sync or "not compared") .. ", " .. (health or "no health") }
