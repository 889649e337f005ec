"""Results as HTML, SVG and preview files."""
