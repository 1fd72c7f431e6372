"""From folders and archives to sets of photos known by their content."""
