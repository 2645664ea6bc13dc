"""Actions and nodes: the steps of which plans, skills and behaviours are made."""
