"""The Python surface: what the module offers. Bindings, stubs, `api.json` and the diff all come from it."""
