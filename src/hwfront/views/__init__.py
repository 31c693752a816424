"""Results as text, CSV and TOML. Views compute no figure of their own."""
