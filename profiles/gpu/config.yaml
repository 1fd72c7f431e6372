# Add this to a cluster's profile: --profile slurm --profile gpu. Each job that runs the model then asks for one GPU.
# The most GPUs in use at once. Raise it with --resources gpu=N.
resources: [gpu=4]
# A job decodes its images on all its cores, to keep its GPU busy.
cores: 8
