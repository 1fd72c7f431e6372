"""What the Snakefile needs: which jobs a study asks for, and where their files go."""
