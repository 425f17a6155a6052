"""Settings and rules, from flags, configuration files and doc comments."""
