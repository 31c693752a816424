"""Views show results as text, HTML, pictures, CSV and TOML. They compute no figure of their own."""
