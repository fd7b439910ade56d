"""What voltage curves say about the area and phase that feed each meter."""
