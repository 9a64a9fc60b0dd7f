"""The routes, in one module for each resource. Each module's `router` is served."""
