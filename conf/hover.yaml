# A drone whose battery ages. Its region is lopsided, as no ellipse is. See lyap-regions(7).
plant: plants/hover.yaml
