"""Where lessons run: the workspace, JupyterLab and the kernel."""
