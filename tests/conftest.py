from hypothesis import settings

import robust_tcav.network  # noqa: F401  # it sets up TensorFlow, so it comes before any test imports that

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
