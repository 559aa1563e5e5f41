"""Gates that a cluster policy adds from bindings.yaml."""
