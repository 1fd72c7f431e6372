# For `snakemake --sdm conda`. conda-forge's TensorFlow is too old, so the libraries come from pip, at the versions
# that requirements.txt pins for this Python.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - charset-normalizer==3.5.3
      - filelock==4.7.0
      - h5py==3.14.0
      - huggingface-hub==2.8.0
      - jinja2==3.1.6
      - keras==3.15.1
      - keras-hub==0.32.0
      - matplotlib==3.11.2
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - pillow==13.0.0
      - pooch==1.9.0
      - psutil==7.2.2
      - pydantic==2.14.4
      - pynndescent==0.6.0
      - pyyaml==6.0.5
      - safetensors==0.8.0
      - rich==15.0.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - seaborn==0.13.2
      - tensorflow==2.22.0
      - tf-keras==2.22.0
      - umap-learn==0.5.12
      - xxhash==4.1.0
