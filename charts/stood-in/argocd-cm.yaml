resource.customizations.health.shop.example_Shelf: |
  if obj.status ~= nil and obj.status.stocked then return {status = "Healthy"} end
  return {status = "Progressing"}
