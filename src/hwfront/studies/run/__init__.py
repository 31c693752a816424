"""These modules run searches in other processes or on a cluster, and save their progress in files."""
