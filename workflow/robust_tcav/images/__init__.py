"""Images: where they come from, how they are decoded and edited, and how they form sets and groups."""
