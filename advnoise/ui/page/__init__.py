"""The page's components and event handlers."""
