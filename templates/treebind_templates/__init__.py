"""The Jinja2 templates that lay out what treebind generates."""
