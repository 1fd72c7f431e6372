"""From folders, archives and tables to sets of images that are known by their content."""
