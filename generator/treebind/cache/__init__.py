"""Regenerating only when needed: the cache, depfiles and watching.

A run with nothing to do imports only `replay`, `states` and `store`, so those use the lightest modules alone.
"""
