"""Where things are kept: the workspace, shipped assets and downloaded models."""
